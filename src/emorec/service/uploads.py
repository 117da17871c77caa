"""Taking a recording from a request, within the limits. It lies in a nameless file while it is needed."""

import contextlib
import tempfile
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from typing import BinaryIO

import anyio
import numpy as np
from fastapi import HTTPException, Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from emorec.io.audio.stream import Stream
from emorec.service import Limits

SLOWEST_BYTES_PER_SECOND = 1000  # Below any telephone coding sent as it is spoken.


@contextlib.asynccontextmanager
async def uploaded(request: Request, limits: Limits) -> AsyncIterator[tuple[BinaryIO, str]]:
    """The body, or a form's one file, and the name that the form gave it."""
    name, chunks = "", _body(request, limits)
    with tempfile.TemporaryFile(buffering=0) as file:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            try:
                form = await MultiPartParser(request.headers, chunks, max_files=1, max_fields=0).parse()
            except MultiPartException, ValueError:
                raise HTTPException(
                    422, "a form holds one file and no more. Options go in the query"
                ) from None
            for part in form.values():
                assert isinstance(part, UploadFile)
                name = part.filename or ""
                with part.file:
                    while chunk := await part.read(2**20):
                        file.write(chunk)
        else:
            async for chunk in chunks:
                file.write(chunk)
        yield file, name


async def _body(request: Request, limits: Limits) -> AsyncGenerator[bytes]:
    most, size, started = limits.max_megabytes * 2**20, 0, time.monotonic()
    too_large = HTTPException(413, f"too large: the limit is {limits.max_megabytes} MB")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    chunks = request.stream()
    while True:
        behind = max(time.monotonic() - started - size / SLOWEST_BYTES_PER_SECOND, 0)
        try:
            with anyio.fail_after(limits.timeout - behind):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise HTTPException(408, "the upload stalled", {"Connection": "close"}) from None
        if chunk is None:
            return
        if (size := size + len(chunk)) > most:
            raise too_large
        yield chunk


def limited(stream: Stream, limits: Limits) -> Stream:
    """Refused from its header, or else as soon as it has run too long."""
    too_long = HTTPException(413, f"too long: the limit is {limits.max_seconds} s")
    if stream.seconds > limits.max_seconds:
        raise too_long

    def blocks() -> Iterator[np.ndarray]:
        length = 0
        for block in stream.blocks:
            if (length := length + len(block)) > limits.max_seconds * stream.rate:
                raise too_long
            yield block

    return stream._replace(blocks=blocks())
