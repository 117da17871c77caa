"""A table's other columns, such as language or age, by which the report groups its results."""

from collections.abc import Collection, Sequence

from emorec.io.corpus.columns import SYNONYMS
from emorec.io.corpus.ratings import number
from emorec.io.corpus.times import TIME_HEADER
from emorec.io.corpus.utterance import Groups, class_name
from emorec.io.tables import Row, header_key

MOST_COLUMNS = 20
MOST_NAMES = 30
MOST_NUMBERS = 100  # Enough for ages. More are measurements, or ids.
LEAST_CLIPS = 5  # For a value, on average.


def other_columns(clips: Sequence[Sequence[Row]], used: Collection[str]) -> list[Groups]:
    """For each clip's rows, their cells in the columns that have no role and sort the clips into groups."""
    kept: dict[str, list[str]] = {}
    for name in sorted(clips[0][0]) if clips else ():
        if not name or name in SYNONYMS or name in used or TIME_HEADER.fullmatch(header_key(name)):
            continue
        cells = [rows[0].get(name, "") for rows in clips]
        if len(distinct := set(cells)) * LEAST_CLIPS > len(cells) or len(kept) == MOST_COLUMNS:
            continue
        values = {cell: class_name(cell) for cell in distinct}
        most = MOST_NAMES if any(cell and number(cell) is None for cell in distinct) else MOST_NUMBERS
        is_of_the_clip = all(row.get(name, "") == cell for rows, cell in zip(clips, cells) for row in rows)
        if is_of_the_clip and 1 < len(set(values.values())) <= most:
            kept[name] = [values[cell] for cell in cells]
    return [tuple((name, own[n]) for name, own in kept.items() if own[n]) for n in range(len(clips))]
