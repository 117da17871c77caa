"""Tables as rows of text, and CSV that is safe to open in a spreadsheet."""

import csv
import datetime
import functools
import io
import itertools
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from emorec.errors import EmorecError, missing
from emorec.io.problems import Problems
from emorec.io.records import Lines, check_cells, json_lines
from emorec.io.text import decoded

LEAST_WIDTH = 10  # What an empty row costs, in cells.
MAX_TABLE_BYTES = 500 * 2**20  # For a workbook, once it is unpacked.
HEADER_WITHIN_ROWS = 50
DELIMITERS = ",;\t|"
Readings = dict[str, Callable[[], Lines]]  # The lines under each separator, or of each sheet.


class Row(dict[str, str]):
    """Cells by lower-case column name, without the space around them."""

    def __init__(self, line: int, cells: Iterable[tuple[str, str]]) -> None:
        super().__init__(cells)
        self.line = line


def read_table(path: Path, required: Sequence[str], problems: Problems | None = None) -> list[Row]:
    """The rows below the header, which is the first row that names every `required` column.

    Faulty rows are left out and added to `problems` if that is given, and else raise an error.
    """

    def matches(name: str, header: list[str]) -> list[str]:
        """The classes `+1`, `-1` and `1` are three columns."""
        alike = [cell for cell in header if header_key(cell) == header_key(name)]
        if not re.match(r"\w", name) or any(column_name(cell) in set(required) - {name} for cell in alike):
            return [cell for cell in alike if column_name(cell) == name]
        return alike

    report = problems or Problems(path)
    header, rows = find_table(readings_of(path), lambda h: sum(not matches(n, h) for n in required), report)
    for name in required:
        if len(found := matches(name, header)) != 1:
            rivals = f"the columns {' and '.join(map(repr, found))} could each be {name!r}; keep one"
            raise EmorecError(f"{path}: {rivals if found else no_column(name, header)}")
        for row in rows:
            row[name] = row[column_name(found[0])]
    if problems is None:
        report.raise_if_any()
    return rows


def no_column(name: str, header: Sequence[str]) -> str:
    return f"no column named {name!r}; the header seems to be {', '.join(header)[:300]!r}"


def find_table(
    readings: Readings, lacking: Callable[[list[str]], int], problems: Problems
) -> tuple[list[str], list[Row]]:
    """The header, which is the first row that lacks the fewest columns, and the rows below it.

    That settles the separator too. The sniffers of csv and CleverCSV know no column names, and are misled by
    titles, and by cells such as `Doe, J` or `A|H|S`.
    """
    best: dict[str, tuple[int, int, int]] = {}
    for name, lines in readings.items():
        try:
            for index, (_, cells) in enumerate(itertools.islice(_filled(lines()), HEADER_WITHIN_ROWS)):
                rank = lacking(cells), -len(cells), index
                best[name] = min(best.get(name, rank), rank)
                if not rank[0]:
                    break
        except csv.Error:
            continue  # Quotes make no sense under the wrong separator.
    if not best:
        raise EmorecError(
            f"{problems.path}: the table is empty, or a quotation mark in its first row is not closed"
        )
    whole = [repr(name) for name in best if not best[name][0]]
    if len(whole) > 1 and list(readings) != list(DELIMITERS):
        raise EmorecError(f"{problems.path}: the sheets {', '.join(whole)} each hold such a table; keep one")
    name = min(best, key=best.__getitem__)
    below = itertools.islice(_filled(readings[name]()), best[name][2], None)
    header = [_after_prefix(_as_meant, cell) for cell in next(below)[1]]
    names, rows = list(map(column_name, header)), list[Row]()
    try:
        for line, cells in below:
            check_cells(problems.path, (len(rows) + 1) * len(names))
            if any(cells[len(header) :]):
                problems.add(
                    f"more cells than the header's {len(header)}; quote any that holds the separator", line
                )
            elif cells[0].lower() != header[0].lower() or list(map(column_name, cells)) != names:
                cells += [""] * (len(names) - len(cells))
                # A first column may be nameless, as R and pandas write their index.
                rows.append(Row(line, (c for n, c in enumerate(zip(names, cells)) if c[0] or not n)))
    except csv.Error as error:
        problems.add(str(error))
    return header, rows


def column_name(cell: str) -> str:
    return " ".join(cell.lower().split())


@functools.lru_cache(maxsize=2**14)
def header_key(cell: str) -> str:
    """`File name`, `file_name` and `FileName` are one header."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", cell).lower())


def readings_of(path: Path) -> Readings:
    if not path.is_file():
        raise missing(path, "not a file" if path.exists() else "no such file or folder")
    _check_size(path, path.stat().st_size)
    content = path.read_bytes()
    if content.startswith(b"PK\3\4"):
        return _sheets(path, content)
    text = decoded(path, content, 'not a table that can be read; save it as "CSV UTF-8" or as xlsx')
    if re.match(r"""\s*(\[\s*)?\{\s*["}]""", text):
        return {"": json_lines(path, text).__iter__}
    return {delimiter: functools.partial(_records, text, delimiter) for delimiter in DELIMITERS}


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


def _sheets(path: Path, content: bytes) -> Readings:
    import openpyxl

    sheets: Readings = {}
    try:
        _check_size(path, sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions that it would not save.
            for sheet in openpyxl.load_workbook(
                io.BytesIO(content), read_only=True, data_only=True
            ).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs record a wrong size.
                    rows, width = list[list[str]](), LEAST_WIDTH
                    # One far cell, in a few bytes, makes all the cells before it.
                    for row in sheet.iter_rows():
                        check_cells(path, (len(rows) + 1) * (width := max(width, len(row))))
                        rows.append(list(map(_shown, row)))
                    sheets[sheet.title] = functools.partial(_squared, rows)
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
        self._line = csv.writer(self)  # With its default line ending, it quotes either character of that.

    def writerow(self, cells: Iterable[object]) -> None:
        if not self._has_header:
            cells = [_after_prefix(_inert, cell) if isinstance(cell, str) else cell for cell in cells]
            self._has_header = True
        self._line.writerow([_inert(str(c)) if isinstance(c, (str, Path)) else c for c in cells])

    def write(self, line: str) -> None:
        self._stream.write(line.removesuffix("\r\n") + "\n")


def _inert(text: str) -> str:
    """`'=x` gets a second apostrophe, or it would read back as `=x`."""
    is_formula = re.match(r"'*(\s*[-+=@]|[\t\r])", text)
    return f"'{text}" if is_formula and not re.fullmatch(r"-|[-+]\d*\.?\d+(e[-+]?\d+)?", text) else text


def _as_meant(cell: str) -> str:
    return cell[1:].lstrip() if cell.startswith("'") and _inert(cell[1:]) == cell else cell


def _after_prefix(change: Callable[[str], str], header: str) -> str:
    return "p_" + change(header[2:]) if header.startswith("p_") else header
