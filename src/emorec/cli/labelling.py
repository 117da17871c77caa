"""What `emorec predict` does once its arguments are read."""

import argparse
import contextlib
import functools
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

import emorec
from emorec.errors import AudioError, EmorecError
from emorec.io.atomic import atomic_path
from emorec.io.audio import header_seconds
from emorec.io.audio.decoders import Bare
from emorec.io.audio.pipe import pipe_stream
from emorec.io.audio.search import find_audio
from emorec.io.audio.stream import Stream, open_stream
from emorec.io.progress import progress
from emorec.io.segments import Segment, read_segments, segments_of
from emorec.recognizer import output
from emorec.recognizer.labeller import Labeller, Prediction, Row, failure, parse_priors
from emorec.recognizer.timeline import Timeline

PIPE = "-"


class Job:
    """Labels one file after another, as the arguments say."""

    def __init__(self, arguments: argparse.Namespace, is_only_file: bool) -> None:
        self.timeline = Timeline(arguments.timeline) if arguments.timeline else None
        self.segments = read_segments(arguments.segments) if arguments.segments else None
        if self.segments and not (is_only_file or self.segments[0].recording):
            raise EmorecError(f"{arguments.segments} does not name its recording, so give just that one")
        self.bare = Bare(arguments.raw_rate, arguments.raw_channels) if arguments.raw_rate else None
        self.is_only_file = is_only_file
        self.labeller = Labeller(
            emorec.load(arguments.model, arguments.module).model,
            arguments.channel,
            parse_priors(arguments.priors),
            arguments.classes,
            arguments.speaker_norm,
        )

    def rows(self, file: str) -> Iterator[Prediction]:
        """A pipe's rows come as they are ready. A file that proves damaged gets only its error."""
        try:
            with self._opened(file) as opened:
                rows = self.labeller.rows(*opened)
                yield from rows if file == PIPE else list(rows)
        except AudioError as error:
            yield failure(file, error)

    def unlabelled(self, file: str) -> list[Row]:
        try:
            with self._opened(file) as opened:
                return self.labeller.unlabelled(*opened)
        except AudioError as error:
            return [(failure(file, error), None)]

    @contextlib.contextmanager
    def _opened(self, file: str) -> Iterator[tuple[Stream, list[Segment] | None]]:
        if file != PIPE and Path(file).is_dir():
            raise AudioError(f"{file}: the folder holds no audio files")
        turns = self.segments and segments_of(file, self.segments, self.is_only_file)
        with (
            pipe_stream(0, file, self.bare) if file == PIPE else open_stream(file, None, self.bare) as stream
        ):
            if stream.live:
                self.labeller.warm_up()
            yield self.timeline.listening(stream) if self.timeline else stream, turns


def label(arguments: argparse.Namespace) -> None:
    files = [file for name in arguments.audio for file in _files(name)]
    form = _format(arguments, files)
    job = Job(arguments, len(files) == 1)
    target, kept, problems = job.labeller.target, [], []

    def noted(rows: Iterable[Prediction]) -> Iterator[Prediction]:
        for row in rows:
            if row.problem:
                problems.append(row.problem)
                print(f"error: {row.problem}", file=sys.stderr)
            elif job.timeline:
                kept.append(row)
            yield row

    recordings, blank = map(noted, _recordings(job, files, arguments)), Prediction("", 0, 0, "error")
    with _output(arguments.out) as stream:
        if form == "textgrid":
            if not (rows := [row for row in next(recordings) if not row.problem]):
                sys.exit(1)
            stream.write(output.textgrid(rows, header_seconds(Path(files[0]))))
        elif arguments.summary:
            lines = (line for rows in recordings for line in output.summary(list(rows), target))
            output.write_table(lines, next(output.summary([blank], target)), form, stream)
        else:
            lines = (output.cells(row, target) for rows in recordings for row in rows)
            output.write_table(lines, output.cells(blank, target), form, stream)
    if job.timeline and kept:
        job.timeline.write(kept, target)
    if problems:
        sys.exit(1)


def _files(name: str) -> list[str]:
    """A folder with no audio stays in the list, to get its own error row."""
    is_folder = name != PIPE and Path(name).is_dir()
    return [str(path) for path in (find_audio(Path(name)) if is_folder else [])] or [name]


def _format(arguments: argparse.Namespace, files: Sequence[str]) -> str:
    """Also refuses what cannot be written, before any work is done."""
    suffix = arguments.out.suffix.lower()[1:] if arguments.out else ""
    form = arguments.format or (suffix if suffix in ("jsonl", "textgrid") else "csv")
    if len(files) != 1 and (arguments.timeline or form == "textgrid"):
        what = "--timeline draws" if arguments.timeline else "a TextGrid holds"
        raise EmorecError(f"{what} one recording, and there are {len(files)}")
    if arguments.summary and form == "textgrid":
        raise EmorecError("a summary is a table: its format is csv or jsonl")
    if arguments.out and arguments.out.exists():
        inputs = map(Path, [arguments.model, arguments.segments or arguments.model, *files])
        if any(path.exists() and path.samefile(arguments.out) for path in inputs):
            raise EmorecError(f"{arguments.out} is an input, so it is not overwritten")
    return form


@contextlib.contextmanager
def _output(path: Path | None) -> Iterator[TextIO]:
    if path is None:
        yield sys.stdout
        return
    is_device = path.exists() and not path.is_file()  # Such as /dev/null, which must not be replaced.
    with (
        contextlib.nullcontext(path) if is_device else atomic_path(path.resolve()) as partial,
        partial.open("w", encoding="utf-8", errors="surrogateescape") as stream,
    ):
        yield stream


def _recordings(
    job: Job, files: Sequence[str], arguments: argparse.Namespace
) -> Iterator[Iterable[Prediction]]:
    """Each file's rows, in the order of the files."""
    is_parallel = arguments.nj > 1 and len(files) > 1 and PIPE not in files
    method = "unlabelled" if arguments.speaker_norm else "rows"
    results: Iterable = map(getattr(job, method), files)
    if is_parallel:
        import joblib

        from emorec.jobs.orphans import workers

        options = vars(arguments) | {"audio": None, "run": None, "module": tuple(arguments.module)}
        calls = (joblib.delayed(_in_worker)(tuple(options.items()), method, file) for file in files)
        results = workers(min(arguments.nj, len(files)), "generator")(calls)
    if files != [PIPE] and (arguments.out or not sys.stdout.isatty()):
        results = progress(results, "labelling", len(files))
    if arguments.speaker_norm:
        each = list(results)
        labelled = iter(job.labeller.normalised([row for rows in each for row in rows]))
        results = ([next(labelled) for _ in rows] for rows in each)
    yield from results


def _in_worker(options: tuple, method: str, file: str) -> list:
    return list(getattr(_job(options), method)(file))


@functools.lru_cache(maxsize=1)
def _job(options: tuple) -> Job:
    return Job(argparse.Namespace(**dict(options)), is_only_file=False)
