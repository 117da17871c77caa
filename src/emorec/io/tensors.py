"""The safetensors format, read one tensor at a time, so that a file need not be whole or even local."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emorec.io.hub import Span

MAX_HEADER_BYTES = 100_000_000  # The format's own limit.
FLOATS = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}


class Tensor(NamedTuple):
    span: Span
    dtype: str
    shape: list[int]

    def decoded(self, content: bytes) -> np.ndarray:
        """As float32."""
        if self.dtype == "BF16":  # The upper half of a float32.
            values = (np.frombuffer(content, "<u2").astype(np.uint32) << 16).view(np.float32)
        else:
            values = np.frombuffer(content, FLOATS[self.dtype]).astype(np.float32, copy=False)
        return values.reshape(self.shape)


def list_tensors(files: Iterable[str], read: Callable[[Span], bytes]) -> dict[str, Tensor]:
    tensors = {}
    for file in files:
        body = 8 + int.from_bytes(read(Span(file, 0, 8)), "little")
        if body > MAX_HEADER_BYTES:
            raise ValueError(f"{file} is not a safetensors file")
        for name, entry in json.loads(read(Span(file, 8, body))).items():
            if name != "__metadata__":
                start, end = entry["data_offsets"]
                tensors[name] = Tensor(Span(file, body + start, body + end), entry["dtype"], entry["shape"])
    return tensors


def read_span(folder: Path, span: Span) -> bytes:
    with (folder / span.file).open("rb") as stream:
        stream.seek(span.start)
        content = stream.read(span.end - span.start)
    if len(content) < span.end - span.start:
        raise ValueError(f"{folder / span.file} is cut short")
    return content
