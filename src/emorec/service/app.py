"""The routes. Work is done a block at a time, so a long recording cannot hold up a short one."""

import collections
import contextlib
import dataclasses
import time
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import Annotated, Any, BinaryIO, Literal

import anyio
import numpy as np
from fastapi import FastAPI, HTTPException, Query, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import ClientDisconnect

from emorec.errors import EmorecError
from emorec.io.audio import MAX_CHANNELS, MAX_RATE, MIN_RATE
from emorec.io.audio.decoders import HEADERLESS, Bare, from_pcm16
from emorec.io.audio.stream import file_stream, live_stream
from emorec.io.pages import render
from emorec.recognizer import output
from emorec.recognizer.labeller import Labeller, Prediction, parse_priors
from emorec.recognizer.recognizer import Recognizer
from emorec.recognizer.timeline import TEMPLATES
from emorec.service import Limits
from emorec.service.uploads import limited, uploaded
from emorec.version import VERSION

UPLOADS_PER_PLACE = 4  # Uploads take no place in the queue, so that those which stall keep nobody out.
SLICE_SECONDS = 0.05
BINARY = {"type": "string", "format": "binary"}
BODIES = {
    "application/octet-stream": {"schema": BINARY},
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": BINARY}, "required": ["file"]}
    },
}
REFUSALS = {408: "The upload stalled", 413: "Too large or too long", 503: "The queue is full"}


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    channel: int | Literal["mix"] | None = Field(None, description="One channel, from 1, or all as one")
    classes: str | None = Field(None, description="Choose among these only: a,b")
    priors: str | None = Field(None, description="`training`, or weights: a=1,b=8")
    raw_rate: int | None = Field(None, ge=MIN_RATE, le=MAX_RATE, description="Of bare 16-bit samples")
    raw_channels: int = Field(1, ge=1, le=MAX_CHANNELS, description="Of bare 16-bit samples")


class Places:
    """Counts what is under way. Only the event loop touches it."""

    def __init__(self, most: int) -> None:
        self.most, self.taken = most, 0

    def check(self) -> None:
        if self.taken >= self.most:
            raise HTTPException(503, "the queue is full", {"Retry-After": "1"})

    @contextlib.contextmanager
    def one(self) -> Iterator[None]:
        self.check()
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1


def create_app(recognizer: Recognizer, limits: Limits) -> FastAPI:
    # FastAPI's own pages of documentation would load their scripts from the internet.
    app = FastAPI(title="emorec", version=VERSION, docs_url=None, redoc_url=None)
    queue, streams = Places(limits.max_queue), Places(limits.max_queue)
    requests, threads = Places(UPLOADS_PER_PLACE * limits.max_queue + 16), anyio.CapacityLimiter(limits.nj)
    page = render(
        "page.html", [TEMPLATES, Path(__file__).parent], title="Emotion in speech", names=recognizer.classes
    )

    def labeller_for(options: Options) -> Labeller:
        return Labeller(recognizer.model, options.channel, parse_priors(options.priors), options.classes)

    async def in_thread(function: Callable[..., Any], *arguments: Any) -> Any:
        return await anyio.to_thread.run_sync(function, *arguments, limiter=threads)

    @app.exception_handler(EmorecError)
    async def bad_input(_: Request, error: EmorecError) -> Response:
        return JSONResponse({"detail": str(error)}, 422)

    @app.exception_handler(ClientDisconnect)
    async def nobody_listens(*_: Any) -> Response:
        return Response(status_code=400)

    @app.get("/", include_in_schema=False)
    async def index() -> HTMLResponse:
        return HTMLResponse(page)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Answers however busy the service is."""
        state = {"status": "ok", "version": VERSION, "classes": recognizer.classes, "queue": queue.taken}
        return state | {"streams": streams.taken, "limits": dataclasses.asdict(limits)}

    @app.post(
        "/predict",
        openapi_extra={"requestBody": {"required": True, "content": BODIES}},
        responses={
            200: {"content": {"application/json": {"schema": _schema(recognizer)}}},
            **{code: {"description": text} for code, text in REFUSALS.items()},
        },
    )
    async def predict(request: Request, options: Annotated[Options, Query()]) -> Response:
        """The rows of a recording, with the keys of `emorec predict --format jsonl`."""
        labeller, rows = labeller_for(options), list[Prediction]()
        queue.check()
        with requests.one():
            async with uploaded(request, limits) as (file, name):
                with (
                    queue.one(),
                    contextlib.closing(_slices(labeller, file, name, options, limits, rows)) as work,
                ):
                    while await in_thread(next, work, False):
                        if await request.is_disconnected():
                            raise ClientDisconnect
        return JSONResponse([_record(dataclasses.replace(row, file=name), labeller) for row in rows])

    @app.websocket("/stream")
    async def stream(socket: WebSocket, options: Annotated[Options, Query()]) -> None:
        """Takes bare samples as binary messages, then any text to end. Sends each row as it is ready."""
        await socket.accept()
        arrived: collections.deque[np.ndarray | None] = collections.deque()
        rate, width, rest = options.raw_rate or 16000, 2 * options.raw_channels, b""

        def blocks() -> Iterator[np.ndarray]:
            while (block := arrived.popleft()) is not None:
                yield block

        async def label(block: np.ndarray | None) -> bool:
            arrived.append(block)
            rows = await in_thread(next, batches, None)
            for row in rows or []:
                with anyio.fail_after(limits.timeout):
                    await socket.send_json(_record(row, labeller))
            return rows is not None

        with contextlib.suppress(WebSocketDisconnect):
            try:
                with streams.one():
                    labeller = labeller_for(options)
                    batches = labeller.batches(live_stream(blocks(), rate))
                    while (data := await _bytes(socket, limits)) is not None:
                        rest += data
                        whole = len(rest) // width * width
                        for start in range(0, whole, rate * width):
                            await label(from_pcm16(rest[start : start + rate * width], options.raw_channels))
                        rest = rest[whole:]
                    while await label(None):
                        pass
                await socket.close()
            except HTTPException as error:
                await socket.close(1013, error.detail)
            except (EmorecError, TimeoutError) as error:
                reason = str(error) or "the stream stalled"
                await socket.close(1008, reason.encode()[:120].decode(errors="ignore"))

    return app


async def _bytes(socket: WebSocket, limits: Limits) -> bytes | None:
    with anyio.fail_after(limits.timeout):
        message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return message.get("bytes")


def _slices(
    labeller: Labeller, file: BinaryIO, name: str, options: Options, limits: Limits, rows: list[Prediction]
) -> Any:
    """Adds a recording's rows to `rows`, and yields whenever others should have a turn."""
    bare = Bare(options.raw_rate, options.raw_channels) if options.raw_rate else None
    due = time.monotonic() + SLICE_SECONDS
    with file_stream(
        file, name or "the upload", bare or HEADERLESS.get(PurePath(name).suffix.lower())
    ) as stream:
        for batch in labeller.batches(limited(stream, limits)):
            rows += batch
            if time.monotonic() > due:
                yield True
                due = time.monotonic() + SLICE_SECONDS


def _record(row: Prediction, labeller: Labeller) -> dict[str, Any]:
    return output.typed(output.cells(row, labeller.target))


def _schema(recognizer: Recognizer) -> dict[str, Any]:
    kinds = dict.fromkeys(output.TEXT_COLUMNS, "string") | {"channel": "integer"}
    keys = output.cells(Prediction("", 0, 0, ""), recognizer.model.target)
    properties = {key: {"type": [kinds.get(key, "number"), "null"]} for key in keys}
    return {"type": "array", "items": {"type": "object", "properties": properties}}
