import csv
import datetime
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorec.errors import EmorecError
from emorec.io import tables
from emorec.io.tables import CsvWriter, read_table

CLEAN = "file,speaker,emotion\na é.wav,NA,True\nb.wav,03,None\nc.wav,3,sad\n"
ROWS = [("a é.wav", "NA", "True"), ("b.wav", "03", "None"), ("c.wav", "3", "sad")]


def cells(path):
    return [(row["file"], row["speaker"], row["emotion"]) for row in read_table(path, ("file", "emotion"))]


@pytest.fixture
def table(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n\n,,,,\n"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "My corpus; second version, final\n\n" + CLEAN,
        CLEAN.replace("file,speaker,emotion", '"File","SPEAKER"," Emotion "'),
        CLEAN.replace("b.wav", "file,speaker,emotion\nb.wav"),
        'emotion;note;file;speaker\nTrue;"x;\ny";a é.wav;NA\nNone;1,5;b.wav;03\nsad;;c.wav;3\n',
    ],
)
def test_a_table_as_people_save_it(table, text):
    assert cells(table(text)) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("word", ["colère", "Jürgen", "é", "it’s", "ÀÉÎ§¶"])
def test_accents_survive_each_encoding(table, encoding, word):
    assert cells(table(f"file;speaker;emotion\na;b;{word}\n", encoding)) == [("a", "b", word)]


def test_line_numbers_count_titles_gaps_and_cells_of_several_lines(table):
    rows = read_table(table('title\n\nfile,note\na,"x\ny"\n\nb\n'), ["file"])
    assert [(row.line, row["note"]) for row in rows] == [(4, "x\ny"), (7, "")]


def test_a_workbook_gives_cells_as_they_are_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this corpus"])
    sheet = book.create_sheet("clips")
    for row in (["Title"], [], ["File", "Speaker", "Emotion", "Start"], ["a é.wav", "NA", True, 1.5]):
        sheet.append(row)
    sheet.append(["b.wav", 3, "None", datetime.time(0, 1, 2), None, "a note"])
    sheet.append(["c.wav", 3.0, "sad"])
    sheet["B5"].number_format = "00"
    book.save(tmp_path / "a.xlsx")
    assert cells(tmp_path / "a.xlsx") == ROWS
    starts = [(row.line, row["start"]) for row in read_table(tmp_path / "a.xlsx", ["file"])]
    assert starts == [(4, "1.5"), (5, "00:01:02"), (6, "")]

    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(EmorecError, match="sheets 'clips', 'clips Copy'"):
        cells(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("", "utf-8", "empty"),
        ("file;mood\na;b\n", "utf-8", "no column named 'emotion'.*'file, mood'"),
        ("file,emotion,Emotion\n", "utf-8", "'emotion' and 'Emotion'"),
        (CLEAN + "d, e.wav,3,sad\n", "utf-8", "line 5: more cells"),
        (CLEAN.replace("None", '"None'), "utf-8", "line 3: a quotation mark"),
        ("file,emotion\0\0\0", "utf-8", "CSV UTF-8"),
        ("PK\3\4 and no more", "utf-8", "not an xlsx workbook"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(table, text, encoding, cause):
    with pytest.raises(EmorecError, match=rf"(?s)table\.csv: .*{cause}"):
        cells(table(text, encoding))


def test_the_size_limit(table, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 10)
    with pytest.raises(EmorecError, match="limit"):
        cells(table(CLEAN))


def written(row):
    stream = io.StringIO(newline="")
    CsvWriter(stream).writerow(row)
    [read_back] = csv.reader(io.StringIO(stream.getvalue(), newline=""))
    return read_back


def test_formulas_stay_text_and_numbers_stay_numbers():
    assert written(["=1+1", "@a", "-a.wav", " +A1", "-1+A1"]) == [
        "'=1+1",
        "'@a",
        "'-a.wav",
        "' +A1",
        "'-1+A1",
    ]
    assert written([-1.5, "-1.5", "a=b", None]) == ["-1.5", "-1.5", "a=b", ""]


@given(st.lists(st.text("a=+-@',;\" \t\r\né"), min_size=1))
def test_written_cells_come_back_and_none_is_a_formula(row):
    for cell, read_back in zip(row, written(row), strict=True):
        assert read_back in (cell, f"'{cell}")
        assert not read_back.lstrip().startswith(tuple("=+-@"))


LABELS = ["-x", "+x", "=x", "x", "+1", "-1", "1", "@a", "'x", "'-x", "''=x", "+", "-"]


@pytest.mark.parametrize("prefix", ["p_", ""])
def test_labels_read_back_and_find_their_columns(tmp_path, prefix):
    columns = [prefix + label for label in LABELS]
    with (tmp_path / "out.csv").open("w") as file:
        writer = CsvWriter(file)
        writer.writerow(["emotion", *columns])
        for label in LABELS:
            writer.writerow([label, *(int(other == label) for other in LABELS)])
    ours = read_table(tmp_path / "out.csv", ["emotion"] if prefix else ["emotion", *columns])
    assert [row["emotion"] for row in ours] == LABELS
    for row in [*ours, *csv.DictReader((tmp_path / "out.csv").read_text().splitlines())]:
        assert row[prefix + row["emotion"]] == "1"


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("cell", ["Doe, J", "A|H|S|H", "0,75", "a;b;c"])
def test_other_separators_within_cells_and_a_title_do_not_mislead(separator, cell, tmp_path):
    with (tmp_path / "t.csv").open("w", newline="") as file:
        file.write("Study 3, wave 2\r\n")
        csv.writer(file, delimiter=separator).writerows([["file", "note"], *[["a.wav", cell]] * 9])
    assert read_table(tmp_path / "t.csv", ["file"]) == [{"file": "a.wav", "note": cell}] * 9
