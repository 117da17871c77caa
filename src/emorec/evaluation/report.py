"""report.html: one page that needs no network and runs no script."""

import platform
import shlex
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from emorec.evaluation.results import FINAL, Results
from emorec.io.atomic import write_text
from emorec.models import metrics
from emorec.version import VERSION

ERRORS_SHOWN = 15
LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "soundfile", "soxr")


def write_report(results: Results, path: Path, command: str | None = None) -> None:
    import jinja2

    template = (Path(__file__).parent / "report.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    final, labels = results.systems[-1].posteriors, results.labels
    versions = {"emorec": VERSION, "Python": platform.python_version()} | {n: version(n) for n in LIBRARIES}
    page = environment.from_string(template).render(
        results=results,
        final=results.rows[FINAL],
        confusions={s.name: metrics.confusions(s.posteriors, labels).tolist() for s in results.systems},
        by_speaker=_by_speaker(results),
        reliability=metrics.reliability(final, labels).tolist(),
        calibration_error=metrics.calibration_error(final, labels),
        errors=_confident_errors(results),
        command=command or shlex.join([Path(sys.argv[0]).name, *sys.argv[1:]]),
        versions=versions,
    )
    write_text(path, page)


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
