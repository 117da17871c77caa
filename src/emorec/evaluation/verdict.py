"""The report's opening, in plain words."""

import functools

import numpy as np

from emorec.evaluation.results import FINAL, Results
from emorec.models import metrics
from emorec.systems.targets import Numbers, Target

CONFUSIONS_NAMED = 3
NOTABLE_SHARE = 0.1  # Of a class's clips.


def verdict(results: Results) -> list[str]:
    sentences = _accuracy(results.target, results)
    if "speaker-dependent" in results.protocol:
        sentences.append("The model had heard the test speakers, so it will do worse on new ones.")
    elif "unknown" in results.protocol:
        sentences.append("Not every speaker is known, so the model may have heard the test speakers.")
    if telling := [shortcut.name for shortcut in results.shortcuts if shortcut.is_telling]:
        sentences.append(
            f"It may be using a shortcut: the labels can be told from {' or '.join(telling)} alone."
        )
    elif results.shortcuts:
        sentences.append("No shortcut was found.")
    return sentences


@functools.singledispatch
def _accuracy(target: Target, results: Results) -> list[str]:
    row = results.rows[FINAL]
    counts = metrics.confusions(results.systems[-1].posteriors, results.labels)[:, :-1]
    # Always giving one answer scores this, which is more than a guess where the test lacks a class.
    totals = np.bincount(results.labels, minlength=len(counts))
    sentences = [
        f"The model gets {row['ua']:.0f} of 100 clips right, where every class counts alike, "
        f"and a guess gets {results.chance:.0f}.",
        _against_chance(
            results, f"{row['ua_low']:.0f} to {row['ua_high']:.0f}", row["ua_low"] > 100 / (totals > 0).sum()
        ),
    ]
    shares = counts / np.maximum(totals, 1)[:, None] * (1 - np.eye(len(counts)))
    pairs = zip(*np.unravel_index(np.argsort(-shares, None, "stable")[:CONFUSIONS_NAMED], shares.shape))
    if named := [
        f"{target.names[truth]} for {target.names[taken]} ({shares[truth, taken]:.0%})"
        for truth, taken in pairs
        if shares[truth, taken] >= NOTABLE_SHARE
    ]:
        return [*sentences, f"It most often takes {', '.join(named)}."]
    return [*sentences, "It takes no class for any other as often as one time in ten."]


@_accuracy.register
def _(target: Numbers, results: Results) -> list[str]:
    row = results.rows[FINAL]
    return [
        f"The predictions agree with the labels at {row['ccc']:.2f}, where 1 is perfect and a guess has 0.",
        _against_chance(results, f"{row['ccc_low']:.2f} to {row['ccc_high']:.2f}", row["ccc_low"] > 0),
    ]


def _against_chance(results: Results, interval: str, is_above: bool) -> str:
    outcome = "it beats chance" if is_above else "it is not shown to beat chance"
    return f"With other such {results.resampled_unit}, expect {interval}, so {outcome}."
