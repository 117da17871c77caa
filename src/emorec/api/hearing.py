"""Refusing to score a model on the audio or the speakers that it was trained on."""

from collections.abc import Sequence

import numpy as np

from emorec.data.dataset import ITEMS_SHOWN, listed
from emorec.data.inspection import describe
from emorec.errors import EmorecError
from emorec.io.corpus import Utterance


def refuse_clips(model: str, clips: Sequence[Utterance], heard: np.ndarray, advice: str = "") -> None:
    if heard.any():
        raise EmorecError(
            f"{model} was trained on {heard.sum()} of these {len(clips)} clips, or on their audio:\n"
            f"{listed([describe(clips[index].source) for index in np.flatnonzero(heard).tolist()])}\n"
            f"Test it on other clips.{advice}"
        )


def refuse_speakers(model: str, shared: Sequence[str]) -> None:
    if shared:
        raise EmorecError(
            f"{model} was trained on these speakers: {', '.join(shared[:ITEMS_SHOWN])}. That "
            "overstates the accuracy on new speakers. Pass --allow-shared-speakers for a "
            "speaker-dependent figure, or --distinct-speakers if they are other people."
        )
