"""Running the scripts in steps/: by hand, or many in one job, since Python starts slowly."""

import argparse
import contextlib
import functools
import logging
import re
import runpy
import shlex
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from emorec.config.files import SHIPPED
from emorec.data import caches
from emorec.errors import EmorecError
from emorec.io.console import friendly_errors
from emorec.io.progress import show_messages
from emorec.jobs.dispatch import run_submitted
from emorec.jobs.runner import log_footer, log_header, log_tail
from emorec.jobs.shared_files import wait_for
from emorec.recipe import stamps
from emorec.work_log import log

Job = Sequence[tuple[list[str], str, dict[str, Any]]]


def script_path(step: str) -> Path:
    return SHIPPED / "steps" / f"{step}.py"


def by_hand(parser: argparse.ArgumentParser, main: Callable[[Any], None]) -> None:
    """A file that comes out otherwise than its stamp says is the user's own, and later stages take it."""
    args = _parse(parser, sys.argv[1:])
    show_messages()
    log.addHandler(logging.StreamHandler())
    with friendly_errors():
        main(args)
        if (stamp := stamps.read_stamp(args.output)) and stamp.get("digest") != stamps.digest(args.output):
            stamps.stamp_path(args.output).unlink()


def run_step(step: str, *arguments: Any) -> None:
    script = _script(step)
    script["main"](_parse(script["parser"], list(map(str, arguments))))


@contextlib.contextmanager
def logged(path: Path, words: Sequence[Any] = (), finish: bool = True) -> Iterator[None]:
    """Opens a log with the step and arguments in `words`, or with none goes on where it left off."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w" if words else "a", encoding="utf-8", errors="surrogateescape") as file:
        if words:
            file.write(log_header(shlex.join(map(str, [sys.executable, script_path(words[0]), *words[1:]]))))
        log.addHandler(handler := logging.StreamHandler(file))
        started = time.monotonic()
        try:
            yield
        except Exception as error:
            file.write(
                f"error: {error}\n" if isinstance(error, EmorecError | OSError) else traceback.format_exc()
            )
            file.write(log_footer(1, time.monotonic() - started))
            file.flush()
            if isinstance(error, EmorecError):
                raise
            raise EmorecError(f"{error}\nThe end of {path}:\n{log_tail(path)}") from error
        finally:
            log.removeHandler(handler)
        file.write(log_footer(0, time.monotonic() - started) if finish else "")


def quote_log(path: Path) -> None:
    """Repeats the work that another log shows, if it is still there."""
    if path.is_file():
        for line in path.read_text("utf-8", "surrogateescape").splitlines():
            if not line.startswith(("#", "the same work")):
                log.info("%s", line)


def run(job: Job) -> None:
    """Each item is a step with its arguments, the output last; its log; and what its stamp is to say."""
    try:
        # Results then do not depend on the machine's cores or on --nj.
        with _thread_pools(len(sys.modules)).limit(limits=1):
            for words, log_path, record in job:
                with logged(Path(log_path), words):
                    run_step(*words)
                stamps.write_stamp(Path(words[-1]), record)
    finally:
        caches.release()


def run_on_node(job: Job) -> None:
    """First waits until this node sees every input as the submit node did."""
    for name, digest in {pair for _, _, record in job for pair in record["inputs"].items()}:
        wait_for(Path(name), functools.partial(stamps.has_digest, Path(name), digest))
    run(job)


def await_outputs(job: Job) -> None:
    for words, _, record in job:
        wait_for(Path(words[-1]), functools.partial(stamps.is_current, Path(words[-1]), record["key"]))


@functools.cache
def _script(step: str) -> dict[str, Any]:
    return runpy.run_path(str(script_path(step)), run_name=f"steps.{step}")


@functools.cache
def _flags(parser: argparse.ArgumentParser) -> set[str]:
    return set(re.findall(r"--[\w-]+", parser.format_usage()))


@functools.lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding them is slow, and only an import adds one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """In a step that has `options`, any other --name=value is for its model or feature set."""
    if parser.get_default("options") is None:
        return parser.parse_args(words)
    others = [
        word for word in words if re.match(r"--[\w-]+=", word) and word.split("=")[0] not in _flags(parser)
    ]
    args = parser.parse_args([word for word in words if word not in others])
    args.options = {name[2:].replace("-", "_"): value for name, value in (w.split("=", 1) for w in others)}
    return args


if __name__ == "__main__":
    with friendly_errors():
        run_submitted(run_on_node)
