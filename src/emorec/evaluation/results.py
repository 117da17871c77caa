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
from emorec.systems.targets import Classes

FINAL = "final"


@dataclass(frozen=True)
class Scored:
    """One system's posteriors for the test clips of all folds."""

    name: str
    protocol: str  # clip, speaker_norm or optimistic.
    posteriors: np.ndarray
    calibrated: bool = True
    facts: dict[str, list[float]] = field(default_factory=dict)  # A value for each fold.


@dataclass(frozen=True)
class Results:
    title: str
    protocol: str
    target: Classes
    utterances: Sequence[Utterance]  # The test clips.
    systems: Sequence[Scored]  # The last is `final`.
    problems: Sequence[str]  # The file and the cause, for each clip that could not be used.
    shortcuts: Sequence[Shortcut] = ()
    notes: Sequence[str] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.names

    @functools.cached_property
    def labels(self) -> np.ndarray:
        return self.target.truth(u.emotion for u in self.utterances)

    @functools.cached_property
    def speakers(self) -> np.ndarray:
        return np.array([u.speaker or "" for u in self.utterances])

    @property
    def resampled_unit(self) -> str:
        return "speakers" if len(set(self.speakers)) > 1 else "clips"

    @property
    def chance(self) -> float:
        return self.target.chance

    @property
    def findings(self) -> list[str]:
        """What a reader must know to trust the figures."""
        return [*(str(shortcut) for shortcut in self.shortcuts if shortcut.is_telling), *self.notes]

    @functools.cached_property
    def resampled(self) -> dict[str, np.ndarray]:
        units = self.speakers if self.resampled_unit == "speakers" else np.arange(len(self.labels))
        return {s.name: self.target.resampled(s.posteriors, self.labels, units) for s in self.systems}

    @functools.cached_property
    def rows(self) -> dict[str, dict[str, Any]]:
        """The rows of results.csv, by system."""
        return {
            s.name: {"system": s.name, "protocol": s.protocol}
            | self.target.measures(s.posteriors, self.labels, self.resampled[s.name], s.calibrated)
            | {"n": len(self.labels)}
            for s in self.systems
        }

    def difference(self, system: str, baseline: str) -> tuple[float, float, float]:
        """UA of `system` less that of `baseline`, and the interval of that paired difference."""
        low, high = metrics.interval(self.resampled[system] - self.resampled[baseline])
        return round(self.rows[system]["ua"] - self.rows[baseline]["ua"], 2), round(low, 2), round(high, 2)

    def summary(self) -> str:
        width = max(len(name) for name in ["system", *self.rows])
        lines = [
            f"{self.title}: {len(self.labels)} test clips, {self.protocol}; chance is {self.chance:.1f}",
            f"{'system':<{width}}     UA   95% interval     WA   Cllr  protocol",
        ]
        for name, row in self.rows.items():
            cllr = "" if row["cllr"] == "" else f"{row['cllr']:.3f}"
            lines.append(
                f"{name:<{width}}  {row['ua']:5.1f}  {row['ua_low']:5.1f} to {row['ua_high']:5.1f}"
                f" {row['wa']:5.1f}  {cllr:>5}  {row['protocol']}"
            )
        return "\n".join([*lines, *(f"note: {finding}" for finding in self.findings)])


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    text = io.StringIO()
    writer = CsvWriter(text)
    for row in itertools.chain([header], rows):
        writer.writerow(row)
    write_text(path, text.getvalue())


def write_tables(results: Results, folder: Path) -> None:
    classes, final = results.classes, results.systems[-1].posteriors
    write_csv(
        folder / "predictions.csv",
        ["utt", "file", "speaker", "truth", *results.target.columns],
        (
            [u.id, u.source.location, u.speaker or "", u.emotion, *results.target.cells(p)]
            for u, p in zip(results.utterances, final)
        ),
    )
    write_csv(
        folder / "recalls.csv",
        ["system", *classes],
        (
            [
                s.name,
                *(
                    "" if np.isnan(r) else round(float(r), 2)
                    for r in metrics.recalls(s.posteriors, results.labels)
                ),
            ]
            for s in results.systems
        ),
    )
    write_csv(
        folder / "differences.csv",
        ["system", "baseline", "ua_difference", "low", "high"],
        ([b, a, *results.difference(b, a)] for a, b in itertools.combinations(results.rows, 2)),
    )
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
