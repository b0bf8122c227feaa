"""The measuring kit: tilings, their `msprof op` configurations, and a script that runs them."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from autotune.core.problem import AnyTiling, Problem
from autotune.core.result import Result
from autotune.core.trial import Trial
from autotune.exports.binary import folder_names, launch_record
from autotune.exports.tree import json_bytes, write_tree
from autotune.search.judging import distance
from autotune.store.files import csv_text
from autotune.store.records import Record, tiling_id
from operators.case import Argument

REFERENCE = "reference"
"""The role of a tiling that runs only for its outputs."""
_LAUNCHERS_WORKSPACE_BYTES = 16 * 2**20
"""msprof adds this to `user_workspace_size`, on any chip."""
_MOST_ROUNDINGS = 10
MSPROF_MAX_BYTES = 30 * 2**30
_TIME_COLUMNS = ("time_us_1", "time_us_2", "time_us_3")
# Distances between tilings, as sums over their knobs of |log(ratio)|.
_TWIN_DISTANCE = 0.2
_UNLIKE_DISTANCE = 2.0
_ALIKE_COST = 0.25
"""A tiling like one already in the kit must be predicted up to this much faster to join it."""


class KitCase(NamedTuple):
    name: str
    problem: Problem
    tilings: Mapping[str, AnyTiling]
    """By their role. The first is today's, whose outputs the others must give too."""


def kit_case(result: Result, finalists: int) -> KitCase:
    """The baseline, the winner, and the best of the trials that are unlike those.

    Like tilings share the model's error, so a second of them would teach little.
    """
    baseline, *others = result.trials
    chosen = [baseline, *(trial for trial in others if trial.tiling == result.tuned)]

    def score(trial: Trial) -> tuple[bool, float]:
        gaps = (distance(result.problem, each, trial) for each in chosen)
        nearest = min(_UNLIKE_DISTANCE if template else size for template, _, size in gaps)
        likeness = max(1 - nearest / _UNLIKE_DISTANCE, 0)
        return nearest < _TWIN_DISTANCE, trial.emulated_us * (1 + _ALIKE_COST * likeness)

    while len(chosen) <= finalists and (
        left := [trial for trial in others if not trial.bar and trial not in chosen]
    ):
        chosen.append(min(left, key=score))
    # A faulty tiling could hang or corrupt the card, so its repair runs in its place.
    roles = ["repair" if result.vendor_problem else "vendor"]
    roles += [f"finalist_{number}" for number in range(1, len(chosen))]
    tilings = {role: trial.tiling for role, trial in zip(roles, chosen, strict=True)}
    return KitCase(result.name, result.problem, tilings)


def obstacle(result: Result) -> str | None:
    """Why a case cannot be in a kit."""
    if not result.trials:
        return "no tiling computes it"
    if result.problem.is_from_source:
        return "each setting of a kernel from source is a build of its own: use tune --measure"
    if is_too_large(result.problem, (trial.tiling for trial in result.trials)):
        return "msprof takes no tensor or workspace over 30 GB"
    return None


def is_too_large(problem: Problem, tilings: Iterable[AnyTiling]) -> bool:
    sizes = [tensor.size_bytes for tensor in problem.case.inputs + problem.case.outputs]
    return max(*sizes, *(tiling.workspace_bytes for tiling in tilings)) > MSPROF_MAX_BYTES


def write_kit(cases: Sequence[KitCase], root: Path) -> None:
    files = {"run.py": (resources.files(__package__) / "kit_script.py").read_bytes()}
    listed, rows = [], []
    for folder, case in zip(folder_names(case.name for case in cases), cases, strict=True):
        problem, tilings = case.problem, []
        for role, tiling in case.tilings.items():
            place, identity = f"cases/{folder}/{role}", tiling_id(problem, tiling)
            files[f"{place}/tiling.bin"] = tiling.to_bytes()
            files[f"{place}/launch.json"] = json_bytes(launch_record(problem, tiling))
            files[f"{place}/config.json"] = json_bytes(_config(problem, tiling, identity))
            tilings.append({"id": identity, "role": role, "folder": place})
            rows.append([case.name, role, identity, *[""] * len(_TIME_COLUMNS)])
        arguments = problem.operator.arguments(problem.case)
        listed.append(
            {
                "name": case.name,
                "folder": folder,
                "type": problem.operator.vendor_type,
                "chip": problem.chip.name,
                "l2": problem.l2,
                "flags": {n: v for n, v in problem.keywords.items() if isinstance(v, bool)},
                "inputs": [_recipe(argument) for argument in arguments if not argument.is_output],
                "outputs": [_check(problem, each) for each in arguments if each.is_output],
                "tilings": tilings,
            }
        )
    files["times.csv"] = csv_text(["case", "role", "tiling", *_TIME_COLUMNS], rows).encode()
    write_tree(root, "kit", listed, files)


def _recipe(argument: Argument) -> Record:
    """How the script makes an input."""
    tensor = argument.tensor
    described = {"name": tensor.name, "dtype": tensor.dtype, "shape": tensor.shape}
    return described | {n: getattr(argument, n) for n in ("values", "below", "run", "scan_stride")}


def _check(problem: Problem, output: Argument) -> Record:
    """How the script compares an output with that of today's tiling."""
    rounding = None if problem.is_from_source else problem.operator.rounding(problem.case)
    return {
        "name": output.tensor.name,
        "dtype": output.tensor.dtype,
        "agrees_in": output.agrees_in or ("values" if rounding else "bits"),
        "tolerance": rounding and _MOST_ROUNDINGS * rounding.tolerance(problem.case),
    }


def _config(problem: Problem, tiling: AnyTiling, identity: str) -> Record:
    """The script fills in the kernel, and makes the paths absolute."""
    operator = problem.operator
    own_bytes = max(tiling.workspace_bytes - _LAUNCHERS_WORKSPACE_BYTES, 32)  # it rejects 0
    workspace = {"param_type": "workspace", "user_workspace_size": own_bytes}
    data = {"tiling_data_size": len(tiling.to_bytes()), "tiling_data_path": "tiling.bin"}
    tensors = map(_parameter, operator.arguments(problem.case))
    parameters = [*tensors, workspace, {"param_type": "tiling", **data}]
    if operator.cores_per_block > 1:  # older launchers give a mixed kernel this only if asked
        parameters.insert(0, {"param_type": "fftsAddr", "data_size": 8})
    return {
        "kernel_name": operator.vendor_type,
        "kernel_path": f"{operator.vendor_type}.o",
        "mode": "onboard",
        "magic": "RT_DEV_BINARY_MAGIC_ELF" + ("_AIVEC" if operator.cores_per_block == 1 else ""),
        "blockdim": tiling.block_dim,
        "device_id": 0,
        "tiling_key": tiling.tiling_key,
        "test_cases": [{"case_name": identity, "param_desc": parameters}],
    }


def _parameter(argument: Argument) -> Record:
    tensor = argument.tensor
    return {
        "param_type": "output" if argument.is_output else "input",
        "name": tensor.name,
        "type": "uint8" if "float8" in tensor.dtype else tensor.dtype,  # msprof has no such type
        "shape": tensor.shape or [1],
        **({} if argument.is_output else {"data_path": f"{tensor.name}.bin"}),
    }
