"""JSON manifests, Label Studio's exports and data frames as the lines of a table."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from emorec.errors import EmorecError

Lines = Iterator[tuple[int, list[str]]]
Record = dict[str, Any]
MAX_CELLS = 20_000_000
SPACE = re.compile(r"[\s,\ufeff]*")


def json_lines(path: Path, text: str) -> list[tuple[int, list[str]]]:
    """From objects that follow each other, bare or in a list. Each has the line on which it starts."""
    text = re.sub(r"^(\s*)\[(.*)\]\s*$", r"\1 \2", text, flags=re.DOTALL).replace("\r\n", "\n")
    decoder, records, line, start, end = json.JSONDecoder(), [], 1, 0, 0
    while (space := SPACE.match(text, end)) and space.end() < len(text):
        line, start = line + text.count("\n", start, space.end()), space.end()
        try:
            record, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise EmorecError(f"{path}: not valid JSON: {error}") from None
        if not isinstance(record, dict):
            raise EmorecError(f"{path}: line {line} is not a JSON object")
        records.append((line, record))
    if len(records) == 1 and all(isinstance(value, dict) for value in record.values()):
        records = [(n, {"key": key, **value}) for n, (key, value) in enumerate(record.items(), 1)]  # By id.
    elif records and records[0][0] == line:  # All on one line, which would not tell them apart.
        records = list(enumerate((record for _, record in records), 1))
    try:
        return _tabulated(path, [(line, one) for line, record in records for one in _annotations(record)])
    except (AttributeError, TypeError, LookupError) as error:
        raise EmorecError(f"{path}: its annotations are not as Label Studio writes them ({error})") from None


def check_cells(path: Path, cells: int) -> None:
    """Short rows under a long header cost a cell for each column, so a small file can ask for many."""
    if cells > MAX_CELLS:
        raise EmorecError(f"{path}: the limit for a table is {MAX_CELLS:,} cells")


def frame_lines(path: Path, frame: Any) -> list[tuple[int, list[str]]]:
    """From a pandas DataFrame, whose rows count from 1. audformat keeps file, start and end in the index."""
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    cells = frame.astype(object).where(frame.notna(), None)
    return _tabulated(path, list(enumerate(cells.to_dict("records"), 1)))


def _annotations(task: Record) -> Iterator[Record]:
    """A task of Label Studio's full export as the records of its short one, which has one per annotation."""
    if not (isinstance(task.get("data"), dict) and isinstance(task.get("annotations"), list)):
        yield task
        return
    done = [one for one in task["annotations"] if isinstance(one, dict) and not one.get("was_cancelled")]
    for annotation in done or [{}]:
        rater = annotation.get("completed_by")
        record = task["data"] | {"annotator": rater.get("id") if isinstance(rater, dict) else rater}
        for result in annotation.get("result") or ():
            name, value = result.get("from_name", ""), result.get("value", {})
            if "start" in value:
                record[name] = [*(record[name] if isinstance(record.get(name), list) else ()), value]
            elif chosen := value.get("choices"):
                record[name] = chosen[0] if len(chosen) == 1 else chosen
            else:
                record[name] = value.get(result.get("type"))
        yield record


def _tabulated(path: Path, records: list[tuple[int, Record]]) -> list[tuple[int, list[str]]]:
    flat = [(line, dict(_cells(record))) for line, record in records]
    header = list(dict.fromkeys(name for _, cells in flat for name in cells))
    check_cells(path, len(flat) * len(header))
    return [(0, header), *((line, [cells.get(name, "") for name in header]) for line, cells in flat)]


def _cells(record: Record, prefix: str = "") -> Iterator[tuple[str, str]]:
    """`{"audio": {"path": ...}}` gives the column `audio.path`."""
    for name, value in record.items():
        if isinstance(value, dict) and not prefix and "choices" not in value:
            yield from _cells(value, f"{name}.")
        elif isinstance(value, list | dict):
            yield f"{prefix}{name}", json.dumps(value, ensure_ascii=False, default=str)
        elif value is None or isinstance(value, bytes) or (isinstance(value, float) and math.isnan(value)):
            yield f"{prefix}{name}", ""
        else:
            yield f"{prefix}{name}", str(int(value) if isinstance(value, float) and value % 1 == 0 else value)
