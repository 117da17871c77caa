"""Paired differences between runs on the same clips, from their predictions.csv."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emorec.errors import EmorecError
from emorec.evaluation.results import Results, Scored
from emorec.io.audio import Source
from emorec.io.corpus import Utterance
from emorec.io.corpus.joining import corpus_names
from emorec.io.corpus.ratings import number
from emorec.io.tables import CsvWriter, Row, read_table
from emorec.systems.targets import Classes, Numbers, Target

Table = list[list[str]]  # The header, then the rows.
# A clip's id outlasts a move of the corpus, and its place outlasts another way of listing it.
KEYS = (("utt",), ("file", "start", "end", "channel"))
LATEX = {c: f"\\{c}" for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}


def read_runs(folders: Sequence[Path]) -> Results:
    """One system for each experiment's folder, named by as much of its path as tells it from the others."""
    if len(folders) < 2:
        raise EmorecError("give two or more folders of results, such as my_study/exp/default")
    tables = [_predictions(folder) for folder in folders]
    tables = [_aligned(tables[0], table, folders[0], folder) for table, folder in zip(tables, folders)]
    first = tables[0]
    numbers = [name.removeprefix("truth_") for name in first[0] if name.startswith("truth_")]
    classes = {row[name] for table in tables for row in table for name in ("truth", "emotion") if name in row}
    target: Target = Numbers(tuple(numbers)) if numbers else Classes(tuple(sorted(classes - {""})))
    clips = [
        Utterance(
            row["utt"],
            Source(row["file"]),
            row.get("truth", ""),
            row["speaker"] or None,
            values=tuple((name, float(row[f"truth_{name}"])) for name in numbers),
        )
        for row in first
    ]
    systems = [
        Scored(name, "", _outputs(table, target), calibrated=False)
        for name, table in zip(corpus_names(folders), tables)
    ]
    return Results("", "", target, clips, systems, ())


def _predictions(folder: Path) -> list[Row]:
    if not (path := folder / "predictions.csv").is_file():
        raise EmorecError(f"{folder}: it has no predictions.csv. Give a folder such as my_study/exp/default")
    if not (rows := read_table(path, ("utt", "file", "speaker"))):
        raise EmorecError(f"{path}: it lists no clips")
    truths = [name for name in rows[0] if re.fullmatch("truth(_.+)?", name)]
    answers = ["emotion" if name == "truth" else name.removeprefix("truth_") for name in truths]
    if not truths or not set(answers) <= set(rows[0]):
        raise EmorecError(f"{path}: it lacks the columns of the truth or of the answers")
    for row in rows:
        for name in truths:
            if not row[name] or (name != "truth" and number(row[name]) is None):
                raise EmorecError(f"{path}, line {row.line}: the {name} is {row[name]!r}")
    return rows


def _aligned(first: list[Row], other: list[Row], here: Path, there: Path) -> list[Row]:
    """`other` in the order of `first`."""
    most = 0
    for key in KEYS:
        ours, theirs = ({tuple(row.get(name, "") for name in key): row for row in t} for t in (first, other))
        most = max(most, shared := len(ours.keys() & theirs.keys()))
        if shared == len(first) == len(other):
            for clip, row in ours.items():
                if _truth(row) != _truth(theirs[clip]):
                    raise EmorecError(f"{here} and {there} have different labels, such as for {row['file']}")
            return [theirs[clip] for clip in ours]
    raise EmorecError(
        f"{here} and {there} were tested on different clips: {len(first)} and {len(other)}, "
        f"with {most} in common. Only runs on the same clips can be paired."
    )


def _truth(row: Row) -> dict[str, str]:
    return {name: cell for name, cell in row.items() if name.startswith("truth")}


def _outputs(rows: list[Row], target: Target) -> np.ndarray:
    """Decisions stand in for posteriors, since runs may differ in classes that no test clip has."""
    if target.numbers:
        return np.array([[number(row[name]) for name in target.names] for row in rows], float)
    decisions = np.array([row["emotion"] for row in rows])[:, None]
    return np.where(decisions == "", np.nan, decisions == np.array(target.names))


def comparison(results: Results) -> Table:
    """A row for each run, with its lead over each run above it."""
    lead, digits, names = results.target.lead, 3 if results.target.numbers else 1, list(results.rows)
    table = [["Run", f"{lead.upper()} (95% interval)", *(f"Against {name}" for name in names[:-1])]]
    for place, (name, row) in enumerate(results.rows.items()):
        own = _with_interval([row[lead + end] for end in ("", "_low", "_high")], f".{digits}f")
        leads = [_with_interval(results.difference(name, other), f"+.{digits}f") for other in names[:place]]
        table.append([name, own, *leads, *[""] * (len(names) - 1 - place)])
    return table


def _with_interval(values: Sequence[float], style: str) -> str:
    return "{} ({} to {})".format(*(format(value, style) for value in values))


def as_csv(results: Results) -> str:
    """With a number in each cell, and so a row for each pair."""
    lead, names, text = results.target.lead, list(results.rows), io.StringIO()
    measures, writer = [lead, f"{lead}_low", f"{lead}_high"], CsvWriter(text)
    writer.writerow(["run", *measures, "baseline", f"{lead}_difference", "low", "high"])
    for place, name in enumerate(names):
        for pair in [[other, *results.difference(name, other)] for other in names[:place]] or [[""] * 4]:
            writer.writerow([name, *(results.rows[name][key] for key in measures), *pair])
    return text.getvalue()


def as_markdown(results: Results) -> str:
    def escaped(cell: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(cell.split()))

    table = comparison(results)
    lines = [f"| {' | '.join(map(escaped, row))} |" for row in table]
    return "\n".join([lines[0], "|" + "---|" * len(table[0]), *lines[1:], ""])


def as_latex(results: Results) -> str:
    """It needs no package."""
    table = comparison(results)
    header, *rows = (
        " & ".join(" ".join(c.split()).translate(str.maketrans(LATEX)) for c in row) + r" \\" for row in table
    )
    rows = [re.sub(r"(?<=[ (])-(?=\d+\.\d)", "$-$", row) for row in rows]
    opening = rf"\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}"
    return "\n".join([opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


FORMATS = {"markdown": as_markdown, "csv": as_csv, "latex": as_latex}
