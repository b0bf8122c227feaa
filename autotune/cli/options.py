"""Options that several commands take, and what they turn into."""

import dataclasses
import inspect
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

from typer import Argument, Option

from autotune.core.settings import ABOUT, CAPS
from autotune.core.spelling import first_few
from cost_models.errors import AutotuneError

if TYPE_CHECKING:
    from autotune.core.problem import Problem
    from autotune.core.result import Failure, Findings
    from autotune.views.terminal import Shown
    from autotune.workloads import Workload
    from cost_models.chip import Chip
    from operators.source.kernel import Kernel

Study = Annotated[Path, Argument(metavar="DIR", help="A study folder, or a JSON export.")]
Encoding = Annotated[str | None, Option(help="The file's encoding, if not UTF-8.")]

WORKLOAD_HELP = "A CSV of cases, a profile, a test list, a TOML study or a ready-made study."
CHIP_FACTS = {
    "cores": "Vector cores",
    "mhz": "Their clock",
    "ub_bytes": "The UB of each, also called ub",
    "l2_bytes": "The L2 cache",
    "hardware_cacheline": "The cacheline, in bytes",
    "cacheline": "The cacheline that the vendor's heuristics are told; it enters no price",
    "sys_workspace": "The system's part of the workspace, in bytes",
}
_NAMED_OTHERS = 5

Jobs = Annotated[int | None, Option(help="Worker processes. [default: one for each core]")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this dask.distributed cluster.")
]
ChipName = Annotated[
    str | None, Option(help="A built-in chip, a CANN platform .ini or a calibrated .json.")
]
ChipSet = Annotated[
    list[str] | None,
    Option(
        "--chip-set",
        metavar="NAME=VALUE",
        help="Alter the chip, as in cores=24 or hbm_rate=2x; `autotune list parameters` has the "
        "names. Repeatable.",
    ),
]
KernelFiles = Annotated[
    list[Path] | None,
    Option(
        "--kernel",
        metavar="FILE",
        help="A kernel file, which names your Ascend C source. That is built and run. Repeatable.",
    ),
]


def kernels_in(paths: Iterable[Path] | None) -> "list[Kernel]":
    from operators.source.kernel import Kernel

    return [Kernel.load(path) for path in paths or ()]


@dataclass(frozen=True, kw_only=True)
class CaseFlags:
    """One case, given on the command line. `chip` and `l2` also apply to a workload."""

    op: Annotated[str | None, Option(help="The operator of a single case.")] = None
    kernel: KernelFiles = None
    shape: Annotated[str | None, Option(help="Its input shape, such as 8x64.")] = None
    dtype: Annotated[str | None, Option(help="Its dtype, such as float16.")] = None
    perm: Annotated[str | None, Option(help="Its permutation, such as 0,2,1.")] = None
    axis: Annotated[str | None, Option(help="Its axis.")] = None
    index_shape: Annotated[str | None, Option(help="The shape of its index.")] = None
    indices: Annotated[
        str | None, Option(help="Its indices: random (default), or rows if equal along each row.")
    ] = None
    exclusive: Annotated[
        bool, Option("--exclusive", help="Its scan leaves out the current element.")
    ] = False
    reverse: Annotated[bool, Option("--reverse", help="Its scan starts from the end.")] = False
    iterations: Annotated[str | None, Option(help="Its number of sweeps.")] = None
    extra: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Any other keyword of the case."),
    ] = None
    chip: ChipName = None
    chip_set: ChipSet = None
    l2: Annotated[str | None, Option("--l2", help="L2 at launch: cold (default) or warm.")] = None

    @property
    def keywords(self) -> dict[str, Any]:
        given = {
            flag.name: getattr(self, flag.name)
            for flag in dataclasses.fields(CaseFlags)
            if flag.name not in ("op", "kernel", "extra", "chip", "chip_set", "l2")
            and getattr(self, flag.name) is not flag.default
        }
        extra = assignments("--set", self.extra)
        for name in extra:
            if name in given or (name in ("chip", "l2") and getattr(self, name)):
                raise AutotuneError(f"--set {name} conflicts with --{name.replace('_', '-')}")
            if name == "op":
                raise AutotuneError(f"--set takes the case's keywords, and {name} is none")
        return given | extra

    @property
    def overrides(self) -> dict[str, str]:
        return assignments("--chip-set", self.chip_set)

    @cached_property
    def kernels(self) -> "list[Kernel]":
        return kernels_in(self.kernel)

    @property
    def op_name(self) -> str:
        names = [kernel.name for kernel in self.kernels]
        if self.op is None and len(names) != 1:
            hint = (
                f"the kernels are {', '.join(names)}"
                if names
                else "`autotune list` shows the operators"
            )
            raise AutotuneError(f"a case from flags needs --op; {hint}")
        return self.op or names[0]

    def flagged_problem(self) -> "Problem":
        from autotune.core.problem import Problem
        from autotune.core.spelling import plain
        from operators.registry import including

        options: dict[str, Any] = {"chip": self.chip, "l2": plain(self.l2 or "cold")}
        with including(self.kernels):
            problem = Problem(self.op_name, **options | self.keywords)
        return problem.with_chip(problem.chip.with_overrides(self.overrides))


def _setting_flags(*names: str) -> Callable[..., dict[str, Any]]:
    """Takes a flag for each of these settings, and gives those that were typed."""

    def typed(knob: list[str] | None = None, **flags: Any) -> dict[str, Any]:
        flags["knobs"] = assignments("--knob", knob) or None
        return {name: value for name, value in flags.items() if value not in (None, False)}

    def option(name: str) -> inspect.Parameter:
        about = ABOUT[name]
        flag = "--knob" if name == "knobs" else f"--{name.replace('_', '-')}"
        kind: Any = {None: bool, "NAME=VALUE": list[str]}.get(about.metavar, str)
        return inspect.Parameter(
            flag[2:].replace("-", "_"),
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, Option(flag, metavar=about.metavar, help=about.help)],
        )

    vars(typed)["__signature__"] = inspect.Signature(list(map(option, names)))
    return typed


SettingFlags = Annotated[dict[str, Any], _setting_flags(*ABOUT)]
CapFlags = Annotated[dict[str, Any], _setting_flags(*CAPS)]


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """Lets commands share options.

    A parameter that is a dataclass, or is annotated with a function, becomes an option for each of
    that one's own parameters.
    """
    own = inspect.signature(command).parameters
    makers = {
        name: getattr(p.annotation, "__metadata__", [p.annotation])[0] for name, p in own.items()
    }
    groups: dict[str, Any] = {
        n: m for n, m in makers.items() if dataclasses.is_dataclass(m) or inspect.isfunction(m)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [p for name in own for p in members.get(name, {name: own[name]}).values()]

    @wraps(command)
    def run(**given: Any) -> None:
        built = {n: groups[n](**{field: given.pop(field) for field in members[n]}) for n in groups}
        command(**built, **given)

    vars(run)["__signature__"] = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run


def assignments(option: str, given: Iterable[str] | None) -> dict[str, str]:
    pairs = [text.partition("=") for text in given or ()]
    for name, equals, _ in pairs:
        if not equals:
            raise AutotuneError(f"{option} takes NAME=VALUE, not {name!r}")
    named: dict[str, str] = {}
    for name, value in ((name.strip().replace("-", "_"), text.strip()) for name, _, text in pairs):
        if named.setdefault(name, value) != value:
            raise AutotuneError(f"{option} gives {name} two values, which conflict")
    return named


def show(*parts: "Shown") -> None:
    """Results go to standard output."""
    _write(parts, sys.stdout)


def tell(*parts: "Shown") -> None:
    """Progress and warnings go to standard error, so that results can be piped."""
    _write(parts, sys.stderr)


def _write(parts: Sequence["Shown"], stream: TextIO) -> None:
    from autotune.views.terminal import laid_out, width_of

    if parts:
        print(laid_out(parts, width_of(stream)), file=stream, flush=True)


def is_piped() -> bool:
    return not sys.stdout.isatty()


def show_file(content: bytes, instead: "Shown | None" = None) -> None:
    """Byte for byte, unless a terminal is too narrow for it. That one may get another form."""
    from autotune.views.terminal import fits, width_of

    if fits(text := content.decode(errors="replace"), width_of(sys.stdout)):
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
    else:
        show(instead or "\n".join(text.splitlines()))
        tell("This is fitted to the terminal. For the file itself, add > FILE to the command.")


def tell_failures(failed: Iterable["Failure"]) -> None:
    """Cases with one cause, such as a compile error, share a line."""
    by_reason: dict[str, list[str]] = {}
    for name, reason, launches in failed:
        counted = f"{name} ({launches} launches)" if launches > 1 else name
        by_reason.setdefault(reason, []).append(counted)
    for reason, names in by_reason.items():
        tell(f"not tuned: {first_few(names, _NAMED_OTHERS)}: {reason}")


def tell_cautions(chips: Iterable["Chip"]) -> None:
    """Of chips that were altered."""
    from cost_models.reach import cautions

    for caution in dict.fromkeys(c for chip in chips if chip.changes for c in cautions(chip)):
        tell(f"warning: {caution}")


def tell_left_out(workload: "Workload") -> None:
    from operators.registry import folded, operator_named

    def tell_rows(what: str, launches: Counter[str]) -> None:
        named = ", ".join(f"{op} {count}" for op, count in launches.most_common(_NAMED_OTHERS))
        more = ", ..." if len(launches) > _NAMED_OTHERS else ""
        if launches:
            tell(f"Rows of {what}, left out: {launches.total()} ({named}{more})")

    tell_rows("other operators", workload.other_operators)
    tell_rows("operators that have no kernel for this chip", workload.other_chips)
    for op in workload.other_operators:
        if (ours := operator_named(op)) and folded(ours.name) == folded(op):
            tell(f"{op} is an older kernel than {ours.vendor_type}, the one that can be tuned.")
    for origin in workload.origins:
        tell_files(origin.files)
    if workload.origins and workload.entries:
        tell(
            "A profile has no attributes, so perms and axes are inferred from the shapes. "
            "Other attributes take their defaults."
        )
    if workload.unsettled:
        tell(
            f"Calls that fit several perms or axes: {workload.unsettled}. Each candidate is a "
            "case, and only the first, the likeliest, has the launches as its count."
        )


def tell_files(files: Sequence[Path]) -> None:
    if files[1:]:
        tell(f"The rows of {len(files)} files are added up, from {files[0]} to {files[-1]}")


def leave_overview(results: "Findings", folder: Path) -> None:
    from autotune.views.overview import write_overview

    if plots := write_overview(results, folder):
        named = ", ".join(map(str, plots))
        tell(f"Results are in {folder}; the {'plots are' if plots[1:] else 'plot is'} {named}")
