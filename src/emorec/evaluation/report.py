"""report.html: one page that needs no network and runs no script."""

import functools
import platform
import shlex
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from emorec.evaluation.listening import embedded, linked
from emorec.evaluation.results import FINAL, Results
from emorec.evaluation.verdict import verdict
from emorec.io.atomic import write_text
from emorec.io.pages import render
from emorec.models import metrics
from emorec.systems.targets import Numbers, Target
from emorec.version import VERSION

ERRORS_SHOWN = 15
POINTS_SHOWN = 2000
LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "soundfile", "soxr")


def write_report(results: Results, path: Path, embed_audio: bool = False) -> None:
    template, details = _details(results.target, results)
    versions = {"emorec": VERSION, "Python": platform.python_version()} | {n: version(n) for n in LIBRARIES}
    page = render(
        template,
        [Path(__file__).parent],
        results=results,
        final=results.rows[FINAL],
        verdict=verdict(results),
        audio=embedded if embed_audio else functools.partial(linked, page=path),
        command=shlex.join([Path(sys.argv[0]).name, *sys.argv[1:]]),
        versions=versions,
        **details,
    )
    write_text(path, page)


@functools.singledispatch
def _details(target: Target, results: Results) -> tuple[str, dict[str, Any]]:
    """The template for classes, and what it shows."""
    final, labels = results.systems[-1].posteriors, results.labels
    return "classes.html", {
        "stratum": "class",
        "confusions": {s.name: metrics.confusions(s.posteriors, labels).tolist() for s in results.systems},
        "by_speaker": _by_speaker(results),
        "reliability": metrics.reliability(final, labels).tolist(),
        "calibration_error": metrics.calibration_error(final, labels),
        "errors": _confident_errors(results),
    }


@_details.register
def _(target: Numbers, results: Results) -> tuple[str, dict[str, Any]]:
    final, labels, plots = results.systems[-1].posteriors, results.labels, []
    scored = np.flatnonzero(~np.isnan(final[:, 0]))
    for number, name in enumerate(target.names):
        points = np.column_stack([labels[scored, number], final[scored, number]])[
            :: 1 + len(scored) // POINTS_SHOWN
        ]
        low, high = points.min(), points.max()
        plots.append({"name": name, "low": low, "high": high, "points": (points - low) / (high - low or 1)})
    misses = (np.abs(final - labels) / np.maximum(labels.std(axis=0), 1e-12))[scored].sum(axis=1)
    worst = scored[np.argsort(-misses, kind="stable")[:ERRORS_SHOWN]]
    errors = [{"clip": results.utterances[i], "pairs": list(zip(labels[i], final[i]))} for i in worst]
    return "numbers.html", {"stratum": "range of values", "plots": plots, "errors": errors}


def _by_speaker(results: Results) -> list[dict[str, Any]]:
    rows = []
    for speaker in sorted(set(results.speakers) - {""}):
        own = results.speakers == speaker
        recalls = metrics.recalls(results.systems[-1].posteriors[own], results.labels[own])
        cells = [None if np.isnan(recall) else recall for recall in recalls]
        rows.append({"speaker": speaker, "clips": own.sum(), "recalls": cells, "ua": np.nanmean(recalls)})
    return rows


def _confident_errors(results: Results) -> list[dict[str, Any]]:
    posteriors = results.systems[-1].posteriors
    decisions = metrics.decisions(posteriors)
    wrong = np.flatnonzero((decisions != results.labels) & (decisions != metrics.UNSCORED))
    worst = wrong[np.argsort(-posteriors[wrong].max(axis=1), kind="stable")[:ERRORS_SHOWN]]
    return [
        {"clip": results.utterances[i], "heard": results.classes[decisions[i]], "p": posteriors[i].max()}
        for i in worst
    ]
