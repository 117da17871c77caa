"""Where a table keeps its raters' labels and numbers."""

import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.corpus.columns import spellings
from emorec.io.corpus.label_words import MORE_CLASSES, emotion_of_word
from emorec.io.corpus.labels import MSP_CLASSES, UNDECIDED
from emorec.io.corpus.ratings import number, tallied
from emorec.io.corpus.utterance import Votes, class_name, is_placeholder
from emorec.io.problems import Problems
from emorec.io.tables import Row, header_key

log = logging.getLogger(__name__)
RATER = "rater|annotator|annot|ann|listener|judge|evaluator|labell?er|coder|worker|expert"
LABEL = "emotion|emo|label|vote|rating|annotation"
RATER_COLUMN = re.compile(
    rf"({LABEL})?({RATER})(\d+|[a-z])({LABEL})?|({LABEL})([re]?\d+|[a-e])|[re]\d+({LABEL})?"
)
ABOUT_A_RATER = re.compile(r".*(id|name|age|gender|sex|confidence|comments?|notes?|count)")
COUNT = r"(n|num|p|prob|probability|score|count|vote|share|frac|pct|emotion|emo|label)s?"
AROUND_A_CLASS = re.compile(rf"({COUNT}[ _.-]+)?(?P<name>.+?)([ _.-]+{COUNT})?")
Ballot = Callable[[Row], Votes]


def is_blank(cell: str) -> bool:
    name = class_name(cell)
    return not name or is_placeholder(name) or UNDECIDED.fullmatch(name) is not None


def vote_columns(header: Sequence[str]) -> list[str]:
    """The columns that are named as raters, or else as classes."""
    raters = [
        cell
        for cell in header
        if RATER_COLUMN.fullmatch(header_key(cell))
        or (re.match(rf"({RATER})[ _.-]", cell.lower()) and not ABOUT_A_RATER.fullmatch(header_key(cell)))
    ]
    if len(raters) > 1:
        return raters
    forms: dict[str, list[str]] = {}
    for cell in filter(None, header):
        forms.setdefault(cell.lower().replace(_class_of(cell), "", 1), []).append(cell)
    for form, cells in sorted(forms.items()):
        words = [cell for cell in cells if emotion_of_word(_class_of(cell))]
        if len(words) > 1:
            return (
                cells if form else [cell for cell in cells if cell in words or cell.lower() in MORE_CLASSES]
            )
    letters = [cell for cell in header if cell.lower() in MSP_CLASSES]
    return letters if len(letters) > 2 else []


def ballot(path: Path, columns: Sequence[str], rows: Sequence[Row], problems: Problems) -> Ballot:
    """What reads a row's votes from `columns`: each has a rater's label, or each a class's count."""
    cells = [row[name] for row in rows for name in columns if not is_blank(row[name])]
    are_raters = len(columns) == 1 or all(
        re.search(RATER, n) or RATER_COLUMN.fullmatch(header_key(n)) for n in columns
    )
    if are_raters or 2 * sum(number(cell) is not None for cell in cells) <= len(cells):
        log.warning("note: %s: the raters' labels are read from %s", path, ", ".join(columns))
        split = _listed if len(columns) == 1 else lambda cell: [(cell, 1.0)]
        return lambda row: tallied(
            (class_name(label), share)
            for name in columns
            for label, share in split(row[name])
            if not is_blank(label)
        )
    classes = list(map(_class_of, columns))
    if len(set(classes)) < len(classes):
        raise EmorecError(f"{path}: two of the columns {', '.join(columns)} count one class")
    log.warning(
        "note: %s: the votes for each class are read from %s; --column votes=A,B,... names other columns",
        path,
        ", ".join(columns),
    )

    def counted(row: Row) -> Votes:
        shares = [0.0 if is_blank(row[name]) else number(row[name].removesuffix("%")) for name in columns]
        for name, share in zip(columns, shares):
            if share is None or share < 0:
                problems.add(f"the {name} is {row[name]!r}, and must be a count or score from 0 up", row.line)
        return tallied((name, max(share or 0, 0)) for name, share in zip(classes, shares))

    return counted


def number_columns(target: str, header: Sequence[str]) -> list[str]:
    """The columns such as `arousal_1` and `rater2_arousal`."""
    rater = rf"(({RATER}|[re])?\d+|({RATER})[a-z]+)"
    names = re.compile(rf"({spellings(target)}){rater}|{rater}({spellings(target)})")
    return [cell for cell in header if names.fullmatch(header_key(cell))]


def numbers(row: Row, target: str, columns: Sequence[str], problems: Problems) -> list[float]:
    cells = [row[name] for name in columns if not is_blank(row[name])]
    found = [value for value in map(number, cells) if value is not None]
    if not found or len(found) < len(cells):
        cell = next((cell for cell in cells if number(cell) is None), row[columns[0]])
        problems.add(f"the {target} is {repr(cell) if cell else 'empty'}, and must be a number", row.line)
    return found


def _class_of(column: str) -> str:
    match = AROUND_A_CLASS.fullmatch(class_name(column))
    return match["name"] if match else column


def _listed(cell: str) -> list[tuple[str, float]]:
    """`sad;sad;calm` or `sad:2 calm:1`, or either as JSON or Python writes it."""
    text = re.sub(r"""[\[\]{}"']""", "", cell)
    if counted := re.findall(r"\s*([^;,|:=]*[^\d\s;,|:=])\s*[:=]\s*(\d*\.?\d+)", text):
        return [(label, float(share)) for label, share in counted]
    return [(label, 1.0) for label in re.split(r"[;,|:]", text)]
