"""What a page's <audio> element needs to play a clip."""

import base64
import io
import os
from pathlib import Path
from urllib.parse import quote

import numpy as np
import soundfile
import soxr

from emorec.errors import AudioError
from emorec.features.front_end import to_mono
from emorec.io.audio import Source, read_audio

EMBEDDED_RATE = 16000
EMBEDDED_SECONDS = 30


def linked(source: Source, page: Path) -> str:
    """An address relative to the page. Empty for a command or an archive, which no browser opens."""
    if source.pipe or source.offset:
        return ""
    times = f"#t={source.start:.3f}" + (f",{source.end:.3f}" if source.end else "")
    # The leading `./` and the quoting leave no name that could pass for a scheme or a host.
    return (
        f"./{quote(os.fsencode(os.path.relpath(source.location, page.parent)))}" + times * source.is_segment
    )


def embedded(source: Source) -> str:
    """The clip itself, as an address. Empty if it can no longer be read."""
    try:
        samples, rate = read_audio(source)
    except AudioError:
        return ""
    mono, coded = (
        soxr.resample(to_mono(samples)[: EMBEDDED_SECONDS * rate], rate, EMBEDDED_RATE),
        io.BytesIO(),
    )
    soundfile.write(coded, 0.9 * mono / max(np.abs(mono).max(), 1e-9), EMBEDDED_RATE, format="MP3")
    return f"data:audio/mpeg;base64,{base64.b64encode(coded.getvalue()).decode()}"
