"""The emotions along one recording: a picture, or a page that plays it and needs no network."""

import base64
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emorec.errors import EmorecError
from emorec.features.front_end import to_mono
from emorec.io.atomic import write_text
from emorec.io.audio.stream import Stream
from emorec.io.pages import render
from emorec.recognizer import output
from emorec.recognizer.labeller import Prediction
from emorec.systems.targets.base import Target

FORMATS = (".html", ".png", ".svg", ".pdf")
PAGE_RATE, PAGE_BITS_PER_SECOND = 16000, 32000

TEMPLATES = Path(__file__).parent


class Timeline:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in FORMATS:
            raise EmorecError(f"{path}: a timeline's name must end in one of {', '.join(FORMATS)}")
        self.path, self.is_page, self.mp3 = path, path.suffix.lower() == ".html", io.BytesIO()

    def listening(self, stream: Stream) -> Stream:
        """The same stream, of which a page keeps the sound."""
        return stream._replace(blocks=self._encoded(stream)) if self.is_page else stream

    def write(self, rows: Sequence[Prediction], target: Target) -> None:
        if self.is_page:
            page = render(
                "timeline.html",
                [TEMPLATES],
                title=Path(rows[0].file).name.encode(errors="replace").decode(),
                names=target.names,
                rows=[output.typed(output.cells(row, target)) for row in rows],
                audio=base64.b64encode(self.mp3.getvalue()).decode(),
            )
            return write_text(self.path, page)
        from emorec.evaluation.plots import plot_timeline

        lanes = {
            name: [[row.start, row.end, *output.outputs(row, target)] for row in own]
            for name, own in output.lanes(rows).items()
        }
        plot_timeline(lanes, target.names, not any(row.values for row in rows), self.path)

    def _encoded(self, stream: Stream) -> Iterator[np.ndarray]:
        """Every browser plays MP3, and at a constant bit rate it seeks to the right place."""
        import av

        with av.open(self.mp3, "w", format="mp3") as file:
            track: Any = file.add_stream(
                "libmp3lame", PAGE_RATE, layout="mono", bit_rate=PAGE_BITS_PER_SECOND
            )
            for block in stream.blocks:
                frame = av.AudioFrame.from_ndarray(to_mono(block).clip(-1, 1)[None], "fltp", "mono")
                frame.sample_rate = stream.rate
                file.mux(track.encode(frame))
                yield block
            file.mux(track.encode(None))
