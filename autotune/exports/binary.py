"""The bin export: for each case, the tiling's bytes and the values to launch it with."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from autotune.core.problem import AnyTiling, Problem
from autotune.core.result import Result
from autotune.exports.tree import json_bytes, write_tree
from autotune.store.files import slug
from autotune.store.records import FORMAT_VERSION, Record, tiling_id

LAUNCH = ("tiling_key", "block_dim", "workspace_bytes", "schedule_mode")


def write_bin(results: Sequence[Result], root: Path) -> None:
    cases, files = [], {}
    for folder, result in zip(folder_names(r.name for r in results), results, strict=True):
        assert result.tuned
        outcome = ("verdict", "basis", "baseline_us", "tuned_us", "speedup", "speedup_range")
        launch = launch_record(result.problem, result.tuned)
        launch |= {name: getattr(result, name) for name in ("name", *outcome, "value_check")}
        launch |= {"silicon": result.silicon, "unreached": result.unreached}
        files[f"{folder}/tiling.bin"] = result.tuned.to_bytes()
        files[f"{folder}/launch.json"] = json_bytes(launch)
        cases.append({"name": result.name, "folder": folder})
    write_tree(root, "bin export", cases, files)


def launch_record(problem: Problem, tiling: AnyTiling) -> Record:
    """All that goes with a `tiling.bin`."""
    return {
        "format_version": FORMAT_VERSION,
        "id": tiling_id(problem, tiling),
        "op": problem.op,
        "case": problem.keywords,
        "chip": problem.chip.name,
        "cores": problem.chip.cores,
        "ub_bytes": problem.chip.ub_bytes,
        "l2": problem.l2,
        **{name: getattr(tiling, name) for name in LAUNCH},
        "struct": problem.operator.struct_name(tiling.tiling_key),
        "struct_bytes": len(tiling.to_bytes()),
        **({"vendor": own._asdict()} if (own := problem.operator.provenance) else {}),
        "knobs": tiling.knobs,
        "fields": tiling.fields,
    }


def folder_names(names: Iterable[str]) -> Iterator[str]:
    """They differ even where a file system ignores case. No slug holds a hyphen."""
    seen: Counter[str] = Counter()
    for name in map(slug, names):
        seen[name.casefold()] += 1
        yield name if seen[name.casefold()] == 1 else f"{name}-{seen[name.casefold()]}"
