"""Surveys as JSON data, and `cliffs.json`, in which an ordinary study keeps its sweeps' cliffs."""

from collections.abc import Mapping, Sequence
from typing import Any

from autotune.store.folder import Folder
from autotune.store.records import DAMAGED, FORMAT_VERSION, Record, digest
from autotune.store.seals import read_sealed, warn_of_damage, write_sealed
from autotune.sweeps.survey import Cliff, Plane, Spot, Survey, Transect

_CLIFFS = "cliffs.json"


def survey_record(survey: Survey) -> Record:
    """Of a selector."""
    plane = survey.plane
    return {
        "title": survey.title,
        "names": survey.names,
        "author": survey.author,
        "whose": survey.whose,
        "spots": list(map(_spot_record, survey.spots)),
        "lines": [{"axis": line.axis, "through": line.through} for line in survey.lines],
        "plane": plane and {"axes": plane.axes, "values": plane.values, "through": plane.through},
        "cliffs": list(map(_cliff_record, survey.cliffs)),
    }


def stored_survey(record: Mapping[str, Any]) -> Survey:
    plane = record["plane"]
    return Survey(
        title=record["title"],
        names=tuple(record["names"]),
        author=record["author"],
        whose=record["whose"],
        spots=tuple(map(_spot, record["spots"])),
        lines=tuple(Transect(line["axis"], tuple(line["through"])) for line in record["lines"]),
        plane=plane
        and Plane(tuple(plane["axes"]), tuple(plane["values"]), tuple(plane["through"])),
        cliffs=tuple(map(_cliff, record["cliffs"])),
        is_learned=True,
    )


def save_cliffs(folder: Folder, sweeps: Sequence[Sequence[Cliff]]) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "cases": digest(folder.cases),
        "sweeps": [list(map(_cliff_record, cliffs)) for cliffs in sweeps],
    }
    write_sealed(folder.path / _CLIFFS, record)


def stored_cliffs(folder: Folder) -> list[tuple[Cliff, ...]]:
    """For each surveyed sweep. There are none if the folder now lists other cases."""
    try:
        record = read_sealed(folder.path / _CLIFFS)
        is_current = record["cases"] == digest(folder.cases)
        return [tuple(map(_cliff, cliffs)) for cliffs in record["sweeps"] if is_current]
    except FileNotFoundError:
        return []
    except DAMAGED:
        warn_of_damage(folder.path / _CLIFFS)
        return []


def _spot_record(spot: Spot) -> Record:
    known = {"chosen_us": spot.chosen_us, "recipe": spot.recipe, "best_us": spot.best_us}
    given = {name: value for name, value in known.items() if value}
    return {"axes": spot.place, "baseline_us": spot.baseline_us, **given}


def _spot(record: Mapping[str, Any]) -> Spot:
    known = record.get("chosen_us"), record.get("recipe"), record.get("best_us")
    return Spot(tuple(record["axes"]), record["baseline_us"], *known)


def _cliff_record(cliff: Cliff) -> Record:
    ends = {"before": _spot_record(cliff.before), "after": _spot_record(cliff.after)}
    return {"axis": cliff.axis, **ends, "changes": cliff.changes}


def _cliff(record: Mapping[str, Any]) -> Cliff:
    ends = _spot(record["before"]), _spot(record["after"])
    return Cliff(record["axis"], *ends, tuple(record["changes"]))
