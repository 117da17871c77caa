"""An experiment's outcome, and the tables that state it."""

import functools
import io
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emorec.evaluation.groups import Group, measure_groups
from emorec.evaluation.shortcuts import Shortcut
from emorec.io.atomic import write_text
from emorec.io.corpus import Utterance
from emorec.io.tables import CsvWriter
from emorec.models import metrics
from emorec.systems.targets import Target

FINAL = "final"
NOTE_LINES = 22
PLACE = ("start", "end", "channel")


@dataclass(frozen=True)
class Scored:
    """One system's outputs for the test clips of all folds: posteriors, or numbers."""

    name: str
    protocol: str  # clip, speaker_norm or optimistic.
    posteriors: np.ndarray
    calibrated: bool = True
    facts: dict[str, list[float]] = field(default_factory=dict)  # A value for each fold.


class Relevant(NamedTuple):
    """A feature's correlation with the final system's output for one name, and with its labels."""

    name: str
    feature: str
    with_output: float
    with_label: float


class Subset(NamedTuple):
    """The final system, trained on a part of each training side. Counts are medians over the folds."""

    fewer: str  # speakers or clips.
    speakers: float
    clips: float
    outputs: np.ndarray


@dataclass(frozen=True)
class Results:
    title: str
    protocol: str
    target: Target
    utterances: Sequence[Utterance]  # The test clips.
    systems: Sequence[Scored]  # The last is `final`.
    problems: Sequence[str]  # The file and the cause, for each clip that could not be used.
    shortcuts: Sequence[Shortcut] = ()
    notes: Sequence[str] = ()
    rated: Sequence[Utterance] = ()  # The test clips, with those on which the raters tie.
    curve: Sequence[tuple[float, ...]] = ()  # Clips a class; mean, least and greatest UA.
    relevant: Sequence[Relevant] = ()
    subsets: Sequence[Subset] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.names

    @functools.cached_property
    def labels(self) -> np.ndarray:
        return self.target.truth(self.utterances)

    @functools.cached_property
    def speakers(self) -> np.ndarray:
        return np.array([u.speaker or "" for u in self.utterances])

    @property
    def resampled_unit(self) -> str:
        return "speakers" if len(set(self.speakers)) > 1 else "clips"

    @property
    def chance(self) -> float:
        return getattr(self.target, "chance", 0.0)

    @property
    def findings(self) -> list[str]:
        """What a reader must know to trust the figures."""
        telling = (str(shortcut) for shortcut in self.shortcuts if shortcut.is_telling)
        return [*telling, *self.notes, *self.target.remarks(self.rated, self.rows[FINAL])]

    @functools.cached_property
    def groups(self) -> list[Group]:
        return list(
            measure_groups(self.target, list(self.utterances), self.systems[-1].posteriors, self.labels)
        )

    @functools.cached_property
    def learning_curve(self) -> list[tuple[Any, ...]]:
        """For each subset: what is fewer, its counts, its measure, and the gain from using all."""
        systems = [Scored(str(n), "", subset.outputs, False) for n, subset in enumerate(self.subsets)]
        parts = replace(self, systems=[*systems, self.systems[-1]])
        return [
            (*subset[:3], parts.rows[s.name][self.target.lead], *parts.difference(FINAL, s.name))
            for s, subset in zip(systems, self.subsets)
        ]

    @functools.cached_property
    def _measured(self) -> dict[str, tuple[dict[str, Any], np.ndarray]]:
        units = self.speakers if self.resampled_unit == "speakers" else np.arange(len(self.labels))
        return {
            s.name: self.target.measures(s.posteriors, self.labels, units, s.calibrated) for s in self.systems
        }

    @functools.cached_property
    def rows(self) -> dict[str, dict[str, Any]]:
        """The rows of results.csv, by system."""
        return {
            s.name: {
                "system": s.name,
                "protocol": s.protocol,
                **self._measured[s.name][0],
                "n": len(self.labels),
            }
            for s in self.systems
        }

    def difference(self, system: str, baseline: str) -> tuple[float, ...]:
        """`system`'s leading measure less `baseline`'s, and the interval of that paired difference."""
        lead, digits = self.target.lead, self.target.digits
        interval = metrics.interval(self._measured[system][1] - self._measured[baseline][1])
        return tuple(
            round(x, digits) for x in (self.rows[system][lead] - self.rows[baseline][lead], *interval)
        )

    def summary(self) -> str:
        chance, *measures = self.target.summary(self.rows.values())
        names, protocols = ["system", *self.rows], ["protocol", *(s.protocol for s in self.systems)]
        width = max(map(len, names))
        lines = [f"{self.title}: {len(self.labels)} test clips, {self.protocol}; {chance}"]
        lines += [
            f"{name:<{width}}  {line}  {protocol}" for name, line, protocol in zip(names, measures, protocols)
        ]
        lead = self.target.lead.upper()
        lines += [
            f"{lead} on {g.value}: {g.measure:g} ({g.low:g} to {g.high:g}), {g.clips} clips"
            for g in self.groups
            if g.column == "corpus"
        ]
        lines += [
            f"with fewer {fewer} ({clips:.0f} clips of {speakers:.0f} speakers): {lead} {measure:g}"
            for fewer, speakers, clips, measure, *_ in self.learning_curve
        ]
        if self.curve:
            points = ", ".join(f"{ua:.1f} with {size}" for size, ua, _, _ in self.curve)
            lines.append(f"UA by labelled clips a class: {points}")
        return "\n".join([*lines, *(f"note: {shortened(finding)}" for finding in self.findings)])


def shortened(note: str) -> str:
    """For the console."""
    lines = note.split("\n")
    return "\n".join(lines[:NOTE_LINES] + ["  ..."] * (len(lines) > NOTE_LINES))


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    text = io.StringIO()
    writer = CsvWriter(text)
    for row in itertools.chain([header], rows):
        writer.writerow(row)
    write_text(path, text.getvalue())


def write_tables(results: Results, folder: Path) -> None:
    target, final = results.target, results.systems[-1].posteriors
    write_csv(
        folder / "predictions.csv",
        ["utt", "file", "speaker", *target.truth_cells(results.utterances[0]), *target.columns, *PLACE],
        (
            [u.id, u.source.location, u.speaker or "", *target.truth_cells(u).values(), *target.cells(p)]
            + [getattr(u.source, name) for name in PLACE]
            for u, p in zip(results.utterances, final)
        ),
    )
    parts = {s.name: target.parts(s.posteriors, results.labels).tolist() for s in results.systems}
    write_csv(
        folder / f"{target.part}s.csv",
        ["system", *target.names],
        (
            [name, *("" if np.isnan(x) else round(x, target.digits) for x in row)]
            for name, row in parts.items()
        ),
    )
    write_csv(
        folder / "differences.csv",
        ["system", "baseline", f"{target.lead}_difference", "low", "high"],
        ([b, a, *results.difference(b, a)] for a, b in itertools.combinations(results.rows, 2)),
    )
    optional: dict[str, tuple[str, Sequence[Sequence[Any]]]] = {
        "curve": ("clips_per_class ua ua_least ua_most", results.curve),
        "groups": (f"column value clips speakers {target.lead} low high", results.groups),
        "relevance": ("name feature r_output r_label", results.relevant),
        "learning_curve": (f"fewer speakers clips {target.lead} gain low high", results.learning_curve),
    }
    for name, (header, rows) in optional.items():
        if rows:
            write_csv(folder / f"{name}.csv", header.split(), rows)
        else:
            (folder / f"{name}.csv").unlink(missing_ok=True)
    write_csv(
        folder / "facts.csv",
        ["system", "fact", "least", "median", "most"],
        (
            [s.name, k, min(v), float(np.median(v)), max(v)]
            for s in results.systems
            for k, v in s.facts.items()
        ),
    )
    write_csv(
        folder / "results.csv", list(results.rows[FINAL]), (list(r.values()) for r in results.rows.values())
    )
