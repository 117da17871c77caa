"""Rows as other programs take them: CSV, JSON Lines, a TextGrid, or a summary of each speaker."""

import dataclasses
import itertools
import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from emorec.io.tables import CsvWriter
from emorec.recognizer.labeller import Prediction
from emorec.systems.targets.base import Target

Cells = dict[str, str]
TEXT_COLUMNS = ("file", "status", "emotion", "speaker")


def outputs(row: Prediction, target: Target) -> list[float]:
    return [(row.probabilities or row.values).get(name, np.nan) for name in target.names]


def cells(row: Prediction, target: Target) -> Cells:
    is_timed = row.end > 0 or not row.problem
    return {
        "file": row.file,
        "start": f"{row.start:.2f}" * is_timed,
        "end": f"{row.end:.2f}" * is_timed,
        "status": row.status,
        **dict(zip(target.columns, target.cells(outputs(row, target)))),
        "channel": str(row.channel or ""),
        "speaker": row.speaker or "",
        "unfamiliar": f"{row.unfamiliar:.3f}" * (row.status == "ok"),
    }


def typed(row: Cells) -> dict[str, Any]:
    """For JSON: numbers as numbers, and null for an empty cell."""
    return {
        key: None
        if not cell
        else cell
        if key in TEXT_COLUMNS
        else int(cell)
        if key == "channel"
        else float(cell)
        for key, cell in row.items()
    }


def lane(row: Prediction) -> str:
    return row.speaker or (f"channel {row.channel}" if row.channel else "all channels")


def lanes(rows: Iterable[Prediction]) -> dict[str, list[Prediction]]:
    found: dict[str, list[Prediction]] = {}
    for row in sorted(rows, key=lambda row: (row.channel or 0, row.start)):
        found.setdefault(lane(row), []).append(row)
    return found


def summary(rows: Sequence[Prediction], target: Target) -> Iterator[Cells]:
    """Of one recording's lanes: the seconds of speech, and each emotion's share or each number's mean."""
    ones = np.ones(len(target.names))
    columns = _amounts(dataclasses.replace(rows[0], **target.fields(ones, ones)))
    for own in lanes(rows).values():
        spoken = [row for row in own if row.status == "ok"]
        seconds = np.array([row.end - row.start for row in spoken])
        means = seconds @ [list(_amounts(row).values()) for row in spoken] / seconds.sum() if spoken else []
        first = (spoken or own)[0]
        yield {
            "file": first.file,
            "status": "error" if any(row.problem for row in own) else first.status,
            "speech_seconds": f"{seconds.sum():.2f}",
            **dict(itertools.zip_longest(columns, (f"{mean:.6g}" for mean in means), fillvalue="")),
            "channel": str(first.channel or ""),
            "speaker": first.speaker or "",
        }


def _amounts(row: Prediction) -> dict[str, float]:
    return row.values | {f"share_{name}": float(name == row.emotion) for name in row.probabilities}


def write_table(rows: Iterable[Cells], header: Iterable[str], form: str, stream: TextIO) -> None:
    """Each row is flushed, for whoever waits at the other end of a pipe."""
    writer = CsvWriter(stream)
    if form == "csv":
        writer.writerow(header)
        stream.flush()
    for row in rows:
        if form == "csv":
            writer.writerow(row.values())
        else:
            stream.write(json.dumps(typed(row)) + "\n")
        stream.flush()


def textgrid(rows: Sequence[Prediction], seconds: float) -> str:
    """A tier for each lane, and one more wherever a lane's turns overlap."""
    from praatio.textgrid import IntervalTier, Textgrid

    seconds = max(seconds, *(row.end for row in rows))
    grid = Textgrid(0, seconds)
    for name, own in lanes(rows).items():
        tiers: list[list[Any]] = [[]]
        for row in (row for row in own if row.status == "ok"):
            free = next((tier for tier in tiers if not tier or tier[-1][1] <= row.start), None)
            if free is None:
                tiers.append(free := [])
            text = row.emotion or ", ".join(f"{key} {value:.3g}" for key, value in row.values.items())
            free.append((row.start, row.end, text))
        for number, entries in enumerate(tiers, 1):
            grid.addTier(IntervalTier(f"{name} ({number})" if number > 1 else name, entries, 0, seconds))
    with tempfile.TemporaryDirectory() as folder:
        grid.save(path := f"{folder}/rows.TextGrid", "long_textgrid", includeBlankSpaces=True)
        return Path(path).read_text(encoding="utf-8")
