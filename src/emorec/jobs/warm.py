"""The process behind utils/warm_python.sh. It runs one script after another, and ends when its shell does."""

import os
import queue
import runpy
import signal
import sys
import threading
import time
from collections.abc import Iterator

CALLS, ANSWERS = 7, 8


def main() -> None:
    calls: queue.SimpleQueue[list[str]] = queue.SimpleQueue()
    ending = False

    def listen() -> None:
        words = _words()
        for count in words:
            calls.put([word for _, word in zip(range(int(count)), words)])
        while not ending:  # Python misses a signal that comes just before a wait begins.
            signal.pthread_kill(main_thread, signal.SIGUSR1)
            time.sleep(0.1)

    def interrupt(*_: object) -> None:
        nonlocal ending
        if not ending:
            ending = True
            raise KeyboardInterrupt

    # A shell's background process ignores Ctrl-C. So however the shell ends, a script is interrupted once.
    signal.signal(signal.SIGUSR1, interrupt)
    main_thread = threading.get_ident()
    try:
        threading.Thread(target=listen, daemon=True).start()
        while True:
            sys.argv = calls.get()
            runpy.run_path(sys.argv[0], run_name="__main__")
            sys.stdout.flush()
            os.write(ANSWERS, b"\n")
    except KeyboardInterrupt, BrokenPipeError:
        pass
    finally:
        ending = True


def _words() -> Iterator[str]:
    rest = b""
    while block := os.read(CALLS, 1 << 16):
        *words, rest = (rest + block).split(b"\0")
        yield from map(os.fsdecode, words)


if __name__ == "__main__":
    main()
