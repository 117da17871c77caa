"""Pictures: accuracy against a swept option, and the emotions along a recording."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emorec.evaluation.results import Results
from emorec.io.atomic import atomic_path


def plot_sweep(results: Results, option: str, systems: Sequence[tuple[float, str]], path: Path) -> None:
    """A curve for each emotion's recall, and one for UA, over (value, system name) pairs."""
    posteriors = {system.name: system.posteriors for system in results.systems}
    values = [value for value, _ in systems]
    recalls = np.array([results.target.parts(posteriors[name], results.labels) for _, name in systems])
    axes = _figure(7, 4).subplots()
    lines = axes.plot(values, recalls, marker=".", linewidth=1)
    lines += axes.plot(values, np.nanmean(recalls, axis=1), color="black", marker="o", linewidth=2.5)
    axes.set(xlabel=option, ylabel=results.target.part)
    axes.xaxis.get_major_locator().set_params(integer=True)
    _save(axes, lines, [*results.classes, results.target.lead.upper()], path)


def plot_timeline(
    lanes: Mapping[str, Sequence[Sequence[float]]], names: Sequence[str], stacked: bool, path: Path
) -> None:
    """A panel for each lane, whose rows are a start, an end and a value for each name. Gaps stay blank."""
    panels = _figure(11, 1 + 2 * len(lanes)).subplots(len(lanes), squeeze=False, sharex=True)[:, 0]
    for axes, (title, rows) in zip(panels, lanes.items()):
        table = np.array(rows)
        times = table[:, [0, 0, 1, 1]].reshape(-1)
        values = np.repeat(table[:, 2:], 4, axis=0)
        values[0::4] = values[3::4] = np.nan
        if stacked:
            handles = axes.stackplot(times, np.nan_to_num(values).T, linewidth=0)
            axes.set(ylabel="probability", ylim=(0, 1))
        else:
            handles = axes.plot(times, values)
        axes.set_title(title, loc="left", parse_math=False)
    axes.set(xlabel="seconds", xlim=(0, max(row[1] for rows in lanes.values() for row in rows)))
    _save(panels[0], handles, names, path)


def _figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def _save(axes: Any, handles: Sequence[Any], names: Sequence[str], path: Path) -> None:
    legend = axes.legend(
        handles, ["?"] * len(names), loc="center left", bbox_to_anchor=(1, 0.5), frameon=False
    )
    for text, name in zip(legend.get_texts(), names):  # Set afterwards, so that `$` and `_` stay text.
        text.set(text=name, parse_math=False)
    with atomic_path(path) as partial:
        axes.figure.savefig(partial, format=path.suffix[1:].lower(), dpi=110)
