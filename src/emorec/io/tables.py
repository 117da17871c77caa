"""CSV, TSV and xlsx tables as rows of text, and CSV that is safe to open in a spreadsheet."""

import csv
import datetime
import functools
import io
import itertools
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from emorec.errors import EmorecError
from emorec.io.problems import Problems

MAX_TABLE_BYTES = 500 * 2**20  # For a workbook, once it is unpacked.
HEADER_WITHIN_ROWS = 50
DELIMITERS = ",;\t|"
Lines = Iterator[tuple[int, list[str]]]
Synonyms = Mapping[str, Sequence[str]]


class Row(dict[str, str]):
    """Cells by lower-case column name, without the space around them."""

    def __init__(self, line: int, cells: Iterable[tuple[str, str]]) -> None:
        super().__init__(cells)
        self.line = line


def read_table(
    path: Path, required: Sequence[str], synonyms: Synonyms | None = None, problems: Problems | None = None
) -> list[Row]:
    """The rows below the header, which is the first row that names every `required` column.

    A column that is missing under its own name may go by one of its `synonyms`. Faulty rows are
    left out and added to `problems` if that is given, and else raise an error.
    """
    synonyms = dict.fromkeys(required, ()) | dict(synonyms or {})
    report = problems or Problems(path)
    header, lines = _find_header(path, required, synonyms)
    columns = _columns(path, header, synonyms)
    rows = []
    try:
        for line, cells in lines:
            if len(cells) > len(header) and any(cells[len(header) :]):
                report.add(
                    f"more cells than the header's {len(header)}; quote any that holds the separator", line
                )
            elif cells[0].lower() != header[0].lower() or list(map(_name, cells)) != list(map(_name, header)):
                cells += [""] * (len(header) - len(cells))
                rows.append(Row(line, ((name, cells[index]) for name, index in columns.items())))
    except csv.Error as error:
        report.add(str(error))
    if problems is None:
        report.raise_if_any()
    return rows


def _find_header(path: Path, required: Sequence[str], synonyms: Synonyms) -> tuple[list[str], Lines]:
    """Tries each separator, or each sheet of a workbook."""
    found, nearest = {}, (-1, 0, [""], list(required))
    readings = _readings(path)
    for reading, lines in readings.items():
        try:
            for _, cells in itertools.islice(lines, HEADER_WITHIN_ROWS):
                missing = [name for name in required if not _matches(name, cells, synonyms)]
                if not missing:
                    found[reading] = cells, lines
                    break
                if (len(required) - len(missing), len(cells)) > nearest[:2]:
                    nearest = len(required) - len(missing), len(cells), cells, missing
        except csv.Error:
            continue  # Quotes make no sense under the wrong separator.
    if len(found) > 1 and list(readings) != list(DELIMITERS):
        raise EmorecError(
            f"{path}: the sheets {', '.join(map(repr, found))} each hold such a table; keep one"
        )
    if found:
        return max(found.values(), key=lambda candidate: len(candidate[0]))
    if nearest[0] < 0:
        raise EmorecError(f"{path}: the table is empty, or a quotation mark in its first row is not closed")
    raise EmorecError(
        f"{path}: no column named {' or '.join(map(repr, nearest[3]))}. A header row must name "
        f"{', '.join(required)}; the nearest is: {', '.join(nearest[2])[:200]!r}"
    )


def _columns(path: Path, header: list[str], synonyms: Synonyms) -> dict[str, int]:
    header = [_after_prefix(_as_meant, cell) for cell in header]
    columns = {_name(cell): index for index, cell in enumerate(header) if cell}
    for name in synonyms:
        matches = _matches(name, header, synonyms)
        if len(matches) > 1:
            rivals = " and ".join(repr(header[index]) for index in matches)
            raise EmorecError(f"{path}: the columns {rivals} could each be {name!r}; give just one that name")
        if matches:
            columns[name] = matches[0]
    return columns


def _matches(name: str, header: list[str], synonyms: Synonyms) -> list[int]:
    """Where `name` is in `header`, or else its synonyms. The classes `+1`, `-1` and `1` are three columns."""
    own = [index for index, cell in enumerate(header) if header_key(cell) == header_key(name)]
    if not re.match(r"\w", name) or any(_name(header[index]) in synonyms.keys() - {name} for index in own):
        return [index for index in own if _name(header[index]) == name]
    others = set(map(header_key, synonyms[name]))
    return own or [index for index, cell in enumerate(header) if header_key(cell) in others]


def _name(cell: str) -> str:
    return " ".join(cell.lower().split())


@functools.lru_cache(maxsize=2**14)
def header_key(cell: str) -> str:
    """`File name`, `file_name` and `FileName` are one header."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", cell).lower())


def _readings(path: Path) -> dict[str, Lines]:
    if not path.is_file():
        raise EmorecError(f"{path}: {'not a file' if path.exists() else 'no such file or folder'}")
    _check_size(path, path.stat().st_size)
    content = path.read_bytes()
    if content.startswith(b"PK\3\4"):
        return _sheets(path, content)
    advice = 'save the table as "CSV UTF-8" or as xlsx'
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise EmorecError(f"{path}: line {line} is not UTF-8 text; {advice}") from None
    if "\0" in text:
        raise EmorecError(f"{path}: not UTF-8 text; {advice}")
    return {delimiter: _filled(_records(text, delimiter)) for delimiter in DELIMITERS}


def _check_size(path: Path, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise EmorecError(f"{path}: {size >> 20} MB, and the limit for a table is {MAX_TABLE_BYTES >> 20} MB")


def _filled(lines: Lines) -> Lines:
    for line, cells in lines:
        cells = [_as_meant(cell.strip().strip("\ufeff\u200b")) for cell in cells]
        if any(cells):
            yield line, cells


def _records(text: str, delimiter: str) -> Lines:
    # Strict, or one stray quotation mark would swallow the rows after it without a word.
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(
            f"line {line}: a quotation mark is unmatched, so reading stopped here ({error})"
        ) from None


def _sheets(path: Path, content: bytes) -> dict[str, Lines]:
    import openpyxl

    sheets = {}
    try:
        _check_size(path, sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions that it would not save.
            for sheet in openpyxl.load_workbook(
                io.BytesIO(content), read_only=True, data_only=True
            ).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs record a wrong size.
                    rows = [list(map(_shown, row)) for row in sheet.iter_rows()]
                    sheets[sheet.title] = _filled(_squared(rows))
    except EmorecError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise.
        raise EmorecError(f"{path}: damaged, or not an xlsx workbook ({error})") from None
    return sheets


def _squared(rows: list[list[str]]) -> Lines:
    """A note to the right of a sheet's table is no fault, unlike a cell too many in a CSV file."""
    width = max(map(len, rows), default=0)
    return ((line, row + [""] * (width - len(row))) for line, row in enumerate(rows, 1) if any(row))


def _shown(cell: Any) -> str:
    """A cell as the spreadsheet shows it: speaker 3 in the format `00` is `03`."""
    value = cell.value
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if type(value) in (int, float) and value % 1 == 0:
        return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return "" if value is None else str(value)


class CsvWriter:
    """Writes CSV, with an apostrophe before any text that a spreadsheet would run as a formula.

    `read_table` takes it off again. The first row is the header, where a class's `p_` column gets the
    same apostrophe as its cells, so that they also agree for readers that leave it on.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._has_header = False

    def writerow(self, cells: Iterable[object]) -> None:
        if not self._has_header:
            cells = [_after_prefix(_inert, cell) if isinstance(cell, str) else cell for cell in cells]
            self._has_header = True
        line = io.StringIO()
        # With its default line ending, csv quotes a cell that holds either of its two characters.
        csv.writer(line).writerow(_inert(str(c)) if isinstance(c, str | Path) else c for c in cells)
        self._stream.write(line.getvalue().removesuffix("\r\n") + "\n")


def _inert(text: str) -> str:
    """`'=x` gets a second apostrophe, or it would read back as `=x`."""
    is_formula = re.match(r"'*(\s*[-+=@]|[\t\r])", text)
    return f"'{text}" if is_formula and not re.fullmatch(r"[-+]\d*\.?\d+(e[-+]?\d+)?", text) else text


def _as_meant(cell: str) -> str:
    return cell[1:].lstrip() if cell.startswith("'") and _inert(cell[1:]) == cell else cell


def _after_prefix(change: Callable[[str], str], header: str) -> str:
    return "p_" + change(header[2:]) if header.startswith("p_") else header
