"""Which column of a table says what is tested, whatever it is called."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from emorec.io.problems import Problems
from emorec.io.tables import Row, header_key

log = logging.getLogger(__name__)
SPLIT = re.compile(
    r"(?:public|private)?(?:(?P<train>train(?:ing)?(?:val|dev)?|trn|dev(?:el(?:opment)?)?|val(?:id(?:ation)?)?)"
    r"|(?P<test>test(?:ing)?|tst|holdout|heldout)|(?P<eval>eval(?:uation)?))(?:set|data|split|clean|other)?\d*"
)
SURELY_SPLIT = re.compile(
    r"(data(set)?|official|cv)?(split|partition)s?(set|name|type|id)?|train(dev|val)?test"
)
MAYBE_SPLIT = re.compile(r".*(split|partition|set|usage|part|phase|portion|fold|corpus)")
FLAG = re.compile(r"(is|in|for|use(d?for)?)?(train(ing)?|test(ing)?|holdout|heldout)(set|data)?")
YES_OR_NO = {"", "0", "1", "0.0", "1.0", "true", "false", "yes", "no", "y", "n", "x"}


def sides(values: Collection[str]) -> dict[str, str]:
    """`train` or `test` for each of `values` that names a split. Beside a test set, `eval` is a dev set."""
    kinds = {v: match.lastgroup for v in values if (match := SPLIT.fullmatch(header_key(v)))}
    tested = "test" if "test" in kinds.values() else "eval"
    return {value: "test" if kind == tested else "train" for value, kind in kinds.items()}


def numbered_sides(marks: Sequence[str], path: Path) -> dict[str, str]:
    """Three numbers are train, dev and test. Of two, the one with fewer rows is tested, else the higher."""
    counts = Counter(mark for mark in marks if re.fullmatch(r"\d(\.0)?", mark))
    if len(counts) not in (2, 3):
        return {}
    order = sorted(counts, key=lambda mark: (-counts[mark] * (len(counts) == 2), mark))
    names = ("train", "test") if len(order) == 2 else ("train", "dev", "test")
    told = ", ".join(f"{mark} is {name} ({counts[mark]} rows)" for mark, name in zip(order, names))
    log.warning("note: %s: of the split's numbers, %s. For folds, pass --column fold=NAME", path, told)
    return {mark: "test" if name == "test" else "train" for mark, name in zip(order, names)}


def split_column(rows: Sequence[Row], problems: Problems) -> str | None:
    """The column named `split`, or else the one whose name or values show that it is the split."""
    if any(row.get("split") for row in rows):
        return "split"
    found: dict[tuple[str | None, ...], str] = {}
    flags = []
    for name in sorted(rows[0].keys() - {"file", "emotion", "speaker", "rater"}):
        key, values = header_key(name), {row[name] for row in rows} - {""}
        if FLAG.fullmatch(key) and values and {value.lower() for value in values} <= YES_OR_NO:
            flags.append(name)
        if not values or (len(values) > 20 and not SURELY_SPLIT.fullmatch(key)):
            continue
        side = sides(values)
        if (
            SURELY_SPLIT.fullmatch(key)
            or (MAYBE_SPLIT.fullmatch(key) and 2 * len(side) > len(values))
            or (set(side.values()) == {"train", "test"} and 2 * len(side) > len(values))
        ):
            found.setdefault(tuple(side.get(row[name]) for row in rows), name)
    if len(found) > 1:
        rivals = " and ".join(map(repr, found.values()))
        problems.add(f"the columns {rivals} could each be the split; choose one with --column split=NAME")
    elif flags and not found:
        problems.add(
            f"the column {flags[0]!r} seems to mark a split; give a `split` column of train and test"
        )
    return next(iter(found.values()), None)
