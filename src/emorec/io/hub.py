"""Reading a Hugging Face repository, a few ranges of bytes at a time. HF_ENDPOINT names a mirror."""

import contextlib
import http.client
import json
import os
import re
import urllib.request
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import quote

SILENCE_SECONDS = 30  # How long the server may say nothing.
BLOCK_BYTES = 1 << 18


class Span(NamedTuple):
    file: str
    start: int
    end: int


class NotThere(ConnectionError):
    """The server answered, and has no such file."""


def is_commit(revision: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}", revision))


def commit_of(model: str, revision: str) -> str:
    url = f"{_endpoint()}/api/models/{quote(model)}/revision/{quote(revision, safe='')}"
    found = re.search(rb'"sha": ?"([0-9a-f]{40})"', b"".join(_blocks(url)))
    if not found:
        raise ConnectionError("the server's answer names no commit")
    return found[1].decode()


class Repository(NamedTuple):
    """A model's files at one commit. Every failure is a ConnectionError, which tells it from a full disk."""

    model: str
    commit: str

    def url(self, file: str) -> str:
        return f"{_endpoint()}/{quote(self.model)}/resolve/{self.commit}/{quote(file)}"

    def read_json(self, file: str) -> bytes:
        content = b"".join(_blocks(self.url(file)))
        try:
            json.loads(content)
        except ValueError as error:  # Such as the page of a network that wants a login.
            raise ConnectionError(f"what arrived as {file} is not JSON") from error
        return content

    def read(self, span: Span) -> bytes:
        return b"".join(self._resumed(span))

    def download(self, spans: Sequence[Span], path: Path) -> None:
        """Writes `spans` end to end, going on from whatever `path` holds already."""
        from tqdm import tqdm

        total = sum(span.end - span.start for span in spans)
        with path.open("ab") as stream:
            held = stream.tell()
            with tqdm(
                desc=self.model, total=total, initial=held, unit="B", unit_scale=True, disable=None
            ) as bar:
                for span in _joined(spans):
                    for block in self._resumed(span._replace(start=span.start + held)):
                        bar.update(stream.write(block))
                    held = max(held - (span.end - span.start), 0)

    def _resumed(self, span: Span) -> Iterator[bytes]:
        """Asks again after a break, for as long as each try brings something."""
        while span.start < span.end:
            asked = span
            try:
                for block in _blocks(self.url(span.file), asked):
                    span = span._replace(start=span.start + len(block))
                    yield block
            except ConnectionError:
                if span == asked:
                    raise
            if span == asked:
                raise ConnectionError(f"{span.file} ends too soon")


def _endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def _joined(spans: Sequence[Span]) -> list[Span]:
    """Neighbours become one request."""
    joined: list[Span] = []
    for span in spans:
        if joined and (joined[-1].file, joined[-1].end) == (span.file, span.start):
            span = span._replace(start=joined.pop().start)
        joined.append(span)
    return joined


def _blocks(url: str, span: Span | None = None) -> Iterator[bytes]:
    if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "true", "yes"):
        raise ConnectionError("HF_HUB_OFFLINE is set")
    with _as_connection_errors():
        request = urllib.request.Request(url)
        if span:
            request.add_header("Range", f"bytes={span.start}-{span.end - 1}")
        if token := os.environ.get("HF_TOKEN"):
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        with urllib.request.urlopen(request, timeout=SILENCE_SECONDS) as response:
            if span and not response.headers.get("Content-Range", "").startswith(f"bytes {span.start}-"):
                raise ConnectionError("the server does not send parts of files")
            while block := response.read1(BLOCK_BYTES):
                yield block


@contextlib.contextmanager
def _as_connection_errors() -> Iterator[None]:
    try:
        yield
    except HTTPError as error:
        raise (NotThere if error.code == 404 else ConnectionError)(str(error)) from error
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise ConnectionError(str(getattr(error, "reason", error))) from error
