"""What all figures share: colours, labels for users' text, and saving."""

import io
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from autotune.core.result import Result
from autotune.store.files import write_whole
from cost_models.errors import AutotuneError

FORMATS = ("png", "svg", "pdf")

# Okabe and Ito's palette. Markers differ too, so that colour never stands alone.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
MARKERS = "osD^vPX"
VENDOR, TUNED = "#8A8A8A", PALETTE[0]
VERDICT_STYLES = {
    "faster": (PALETTE[0], "o"),
    "uncertain": (PALETTE[1], "^"),
    "tie": (VENDOR, "s"),
    "limited": (PALETTE[3], "v"),
    "repaired": (PALETTE[6], "D"),
}

_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Microsoft YaHei",
    "PingFang SC",
    "SimHei",
)
_LONGEST_LABEL = 34


@contextmanager
def drawing() -> Iterator[None]:
    settings: Any = {
        "font.family": list(_fonts()),
        "font.size": 9,
        "text.parse_math": False,  # a $ in a case's name is text
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.titlesize": 10,
        "grid.color": "#E6E6E6",
        "legend.frameon": False,
        "svg.hashsalt": "autotune",
        "savefig.dpi": 130,
    }
    with matplotlib.rc_context(settings):
        yield


def rendered(figure: Figure, kind: str) -> bytes:
    undated: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    data = io.BytesIO()
    figure.savefig(data, format=kind, metadata=undated.get(kind))
    return data.getvalue()


def save(figure: Figure, path: Path) -> None:
    write_whole(path, rendered(figure, format_of(path)))


def shown(draw: Callable[[], Figure], path: str | os.PathLike[str] | None = None) -> Figure:
    """A figure for the Python API, saved too if there is a path."""
    with drawing():
        figure = draw()
        if path is not None:
            save(figure, Path(path))
    # A notebook then shows it whether or not pyplot has been imported.
    vars(figure)["_repr_png_"] = drawing()(partial(rendered, figure, "png"))
    return figure


def format_of(path: Path) -> str:
    if (kind := path.suffix.lower().removeprefix(".")) not in FORMATS:
        raise AutotuneError(f"cannot draw {path}: its name must end in .png, .svg or .pdf")
    return kind


def labels(results: Sequence[Result]) -> list[str]:
    """Each case's name or, if no installed font can draw that, its operator and shape."""
    return shortened([r.name if drawable(r.name) == r.name else r.problem.name for r in results])


def shortened(names: Sequence[str]) -> list[str]:
    """Each without its middle, unless that is what tells it from another."""

    def cut(name: str, start: int) -> str:
        kept = name[start : start + 2 * third] if start else name[: 2 * third]
        parts = [name[:third], kept] if start else [kept]
        return "\N{HORIZONTAL ELLIPSIS}".join([*parts, name[-third:]])

    third = _LONGEST_LABEL // 3
    short = [name if len(name) <= _LONGEST_LABEL else cut(name, 0) for name in names]
    for alike in (text for text, count in Counter(short).items() if count > 1):
        twins = [n for n, text in enumerate(short) if text == alike]
        parting = len(os.path.commonprefix([names[n] for n in twins]))  # noqa: RUF071
        for n in twins:
            short[n] = cut(names[n], parting - third // 2) if len(names[n]) > parting else alike
    seen = Counter[str]()
    for n, text in enumerate(short):
        seen[text] += 1
        short[n] += f" ({seen[text]})" * (seen[text] > 1)
    return short


def drawable(text: str) -> str:
    """With a question mark for each character that no installed font has."""
    return "".join(each if ord(each) in _characters() else "?" for each in text)


def plain_log_ticks(axis: Axis, low: float, high: float, suffix: str = "") -> None:
    """Ordinary numbers on a logarithmic axis, as many as its span has room for."""
    span = high / low
    steps = (1, 1.2, 1.5, 2, 3, 4, 5, 6, 8) if span < 4 else (1, 2, 5) if span < 200 else (1,)
    axis.set_major_locator(LogLocator(subs=steps, numticks=12))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}{suffix}"))
    axis.set_minor_formatter(NullFormatter())


@cache
def _fonts() -> tuple[str, ...]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ("DejaVu Sans", *(name for name in _CJK_FONTS if name in installed))


@cache
def _characters() -> frozenset[int]:
    files = (font_manager.findfont(font_manager.FontProperties(family=[name])) for name in _fonts())
    return frozenset().union(*(font_manager.get_font(file).get_charmap() for file in files))
