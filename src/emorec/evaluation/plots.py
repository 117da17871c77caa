"""Pictures: accuracy against a swept option, and the emotions along a recording."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emorec.errors import EmorecError
from emorec.evaluation.results import Results
from emorec.io.atomic import atomic_path

PICTURE_FORMATS = (".png", ".svg", ".pdf")


def check_picture_path(path: Path) -> None:
    if path.suffix.lower() not in PICTURE_FORMATS:
        raise EmorecError(f"{path}: a picture's name must end in one of {', '.join(PICTURE_FORMATS)}")


def plot_sweep(results: Results, option: str, systems: Sequence[tuple[float, str]], path: Path) -> None:
    """A curve for each emotion's recall, and one for UA, over (value, system name) pairs."""
    posteriors = {system.name: system.posteriors for system in results.systems}
    values = [value for value, _ in systems]
    recalls = np.array([results.target.parts(posteriors[name], results.labels) for _, name in systems])
    axes = _axes(7, 4)
    lines = axes.plot(values, recalls, marker=".", linewidth=1)
    lines += axes.plot(values, np.nanmean(recalls, axis=1), color="black", marker="o", linewidth=2.5)
    axes.set(xlabel=option, ylabel=results.target.part)
    axes.xaxis.get_major_locator().set_params(integer=True)
    _save(axes, lines, [*results.classes, results.target.lead.upper()], path)


def plot_timeline(
    times: Sequence[float], probabilities: Sequence[Sequence[float]], classes: Sequence[str], path: Path
) -> None:
    """Stacked (rows, classes) probabilities between the rows + 1 `times`. Rows of NaN stay blank."""
    axes = _axes(11, 3)
    stacked = np.nan_to_num(np.vstack([probabilities, probabilities[-1:]])).T
    areas = axes.stackplot(times, stacked, step="post", linewidth=0)
    axes.set(xlabel="seconds", ylabel="probability", xlim=(times[0], times[-1]), ylim=(0, 1))
    _save(axes, areas, classes, path)


def _axes(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained").subplots()


def _save(axes: Any, handles: Sequence[Any], names: Sequence[str], path: Path) -> None:
    legend = axes.legend(
        handles, ["?"] * len(names), loc="center left", bbox_to_anchor=(1, 0.5), frameon=False
    )
    for text, name in zip(legend.get_texts(), names):  # Set afterwards, so that `$` and `_` stay text.
        text.set(text=name, parse_math=False)
    with atomic_path(path) as partial:
        axes.figure.savefig(partial, format=path.suffix[1:].lower(), dpi=110)
