"""An experiment's outcome, and the tables that state it."""

import functools
import io
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from emorec.evaluation.shortcuts import Shortcut
from emorec.io.atomic import write_text
from emorec.io.corpus import Utterance
from emorec.io.tables import CsvWriter
from emorec.models import metrics
from emorec.systems.targets import Target

FINAL = "final"
NOTE_LINES = 22


@dataclass(frozen=True)
class Scored:
    """One system's outputs for the test clips of all folds: posteriors, or numbers."""

    name: str
    protocol: str  # clip, speaker_norm or optimistic.
    posteriors: np.ndarray
    calibrated: bool = True
    facts: dict[str, list[float]] = field(default_factory=dict)  # A value for each fold.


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
        ["utt", "file", "speaker", *target.truth_cells(results.utterances[0]), *target.columns],
        (
            [u.id, u.source.location, u.speaker or "", *target.truth_cells(u).values(), *target.cells(p)]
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
    if results.curve:
        write_csv(folder / "curve.csv", ["clips_per_class", "ua", "ua_least", "ua_most"], results.curve)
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
