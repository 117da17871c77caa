"""Where a pretrained model's files are: in a folder of the user's, or on Hugging Face and in our cache."""

import contextlib
import functools
import hashlib
import itertools
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from emorec.errors import EmorecError
from emorec.io import hub
from emorec.io.atomic import write_bytes, write_text
from emorec.io.tensors import Tensor, list_tensors, read_span

CONFIG, WEIGHTS, SHARDS = "config.json", "model.safetensors", "model.safetensors.index.json"
DIGEST_PREFIX = "sha256:"


@dataclass(frozen=True)
class Pretrained:
    model: str  # A Hugging Face name, or a folder's full path.
    revision: str  # A commit, or the digest of a folder's files.

    @property
    def is_folder(self) -> bool:
        return self.revision.startswith(DIGEST_PREFIX)

    @property
    def cache(self) -> Path:
        """For what is downloaded or built."""
        return _cache("folders" if self.is_folder else self.model) / self.revision.removeprefix(DIGEST_PREFIX)

    @functools.cached_property
    def folder(self) -> Path | None:
        """The whole checkpoint, if it is on this machine."""
        places = [self.cache, _hub_cache(self.model) / "snapshots" / self.revision]
        return Path(self.model) if self.is_folder else next(filter(_is_whole, places), None)

    @functools.cached_property
    def config_bytes(self) -> bytes:
        path = (self.folder or self.cache) / CONFIG
        if not path.is_file():
            with self._online() as repository:
                write_bytes(path, repository.read_json(CONFIG))
        return path.read_bytes()

    @functools.cached_property
    def config(self) -> dict[str, Any]:
        return json.loads(self.config_bytes)

    def tensors(self) -> dict[str, Tensor]:
        if self.folder:
            return list_tensors(_weight_files(self.folder), functools.partial(read_span, self.folder))
        with self._online() as repository:
            try:
                return list_tensors([WEIGHTS], repository.read)
            except hub.NotThere:
                return list_tensors(_shards(repository.read_json(SHARDS)), repository.read)

    def reader(self, spans: list[hub.Span], download: Path) -> Callable[[hub.Span], bytes]:
        """Reads any of `spans`. Unless they are on this machine, they are first fetched into `download`."""
        if self.folder:
            return functools.partial(read_span, self.folder)
        spans = sorted(spans)
        with self._online() as repository:
            repository.download(spans, download)
        ends = itertools.pairwise(itertools.accumulate((s.end - s.start for s in spans), initial=0))
        places = {span: hub.Span(download.name, *pair) for span, pair in zip(spans, ends)}
        return lambda span: read_span(download.parent, places[span])

    def whole(self) -> Path:
        """The folder of the whole checkpoint, which is first fetched if need be."""
        if self.folder:
            return self.folder
        from filelock import FileLock

        write_bytes(self.cache / CONFIG, self.config_bytes)
        sizes = {span.file: span.end for span in sorted(tensor.span for tensor in self.tensors().values())}
        if any(Path(file).name != file for file in sizes):
            raise EmorecError(f"{self.model}: {SHARDS} names a file in another folder")
        with FileLock(self.cache / "lock"), self._online() as repository:
            if WEIGHTS not in sizes:
                write_bytes(self.cache / SHARDS, repository.read_json(SHARDS))
            for file, size in sizes.items():
                if not (self.cache / file).is_file():
                    repository.download([hub.Span(file, 0, size)], partial := self.cache / f"{file}.download")
                    partial.replace(self.cache / file)
        return self.cache

    @contextlib.contextmanager
    def _online(self) -> Iterator[hub.Repository]:
        repository = hub.Repository(self.model, self.revision)
        try:
            yield repository
        except ConnectionError as error:
            raise EmorecError(
                f"cannot download the encoder {self.model} ({error}).\n"
                f"Run this again to go on from where it stopped. Or fetch\n  {repository.url(CONFIG)}\n"
                f"  {repository.url(WEIGHTS)}\nsome other way, and put them in\n  {self.cache}"
            ) from error


@functools.cache
def locate(model: str, revision: str) -> Pretrained:
    """A branch or tag is looked up. Offline, it means the commit that it meant last time."""
    if revision.startswith(DIGEST_PREFIX) or model.startswith(("/", ".", "~")) or Path(model).is_dir():
        return _in_folder(Path(model).expanduser().resolve(), revision)
    if hub.is_commit(revision):
        return Pretrained(model, revision)
    ref = Path("refs", revision or "main")
    try:
        write_text(_cache(model) / ref, hub.commit_of(model, revision or "main"))
    except ConnectionError as error:
        if not any((root / ref).is_file() for root in (_cache(model), _hub_cache(model))):
            raise EmorecError(
                f"{model}: no such folder, and Hugging Face does not give it ({error}).\n"
                f"Fetch its {CONFIG} and {WEIGHTS} some other way, and name their folder with --model."
            ) from error
    known = next(filter(Path.is_file, (_cache(model) / ref, _hub_cache(model) / ref)))
    return Pretrained(model, known.read_text().strip())


def _in_folder(folder: Path, revision: str) -> Pretrained:
    files = [CONFIG, *_weight_files(folder)]
    for name in files:
        if not (folder / name).is_file():
            raise EmorecError(f"{folder}: the encoder's folder has no {name}")
    digest = hashlib.sha256()
    for name in files:
        with (folder / name).open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    found = DIGEST_PREFIX + digest.hexdigest()
    if revision and revision != found:
        raise EmorecError(f"{folder}: the encoder is {found}, but {revision} was asked for")
    return Pretrained(str(folder), found)


def _is_whole(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (CONFIG, *_weight_files(folder)))


def _weight_files(folder: Path) -> list[str]:
    sharded = (folder / SHARDS).is_file() and not (folder / WEIGHTS).is_file()
    return _shards((folder / SHARDS).read_bytes()) if sharded else [WEIGHTS]


def _shards(index: bytes) -> list[str]:
    return sorted(set(json.loads(index)["weight_map"].values()))


def _cache(model: str) -> Path:
    return platformdirs.user_cache_path("emorec") / "encoders" / model.replace("/", "--")


def _hub_cache(model: str) -> Path:
    """Where Hugging Face's own library would have put the model, which saves fetching it again."""
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    root = Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub")).expanduser()
    return root / f"models--{model.replace('/', '--')}"
