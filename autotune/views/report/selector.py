"""What the page says of a study's selector."""

from typing import NamedTuple

from autotune.core.result import Findings
from autotune.measure.selectors import duels, timed
from autotune.selection.words import in_words
from autotune.store.folder import Folder
from autotune.store.measurements import stored
from autotune.store.selectors import learned_in
from autotune.views.measured import measured_in_words
from autotune.views.selector import score_in_words, shipping
from autotune.views.terminal import ShellLine, laid_out


class SelectorText(NamedTuple):
    family: str
    score: list[str]
    measured: str
    rule: list[str]
    commands: dict[str, ShellLine]


def selector_text(results: Findings, folder: Folder | None, study: str) -> SelectorText | None:
    if not folder or not (learned := learned_in(folder, results)) or not learned.score:
        return None
    selection, score = learned.selection, learned.score
    runs = stored(folder)
    times = timed(duels(learned), runs) if runs else []
    return SelectorText(
        str(selection.family),
        list(score_in_words(selection, score)),
        laid_out(measured_in_words(selection, times)) if times else "",
        list(in_words(selection)),
        shipping(selection, study),
    )
