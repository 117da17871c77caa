"""Listening, and stopping."""

import signal
import socket
import sys

import uvicorn

from emorec.errors import EmorecError
from emorec.recognizer.labeller import Labeller
from emorec.recognizer.recognizer import Recognizer
from emorec.service import Limits
from emorec.service.app import create_app

MAX_MESSAGE_BYTES = 2**22


def run(recognizer: Recognizer, limits: Limits, host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise EmorecError(
            f"cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    Labeller(recognizer.model).warm_up()
    config = uvicorn.Config(
        create_app(recognizer, limits), log_level="warning", ws_max_size=MAX_MESSAGE_BYTES
    )
    server = uvicorn.Server(config)
    # Once the running requests are done, uvicorn raises the signal again. That is a normal end.
    signal.signal(signal.SIGTERM, server.handle_exit)
    address = f"[{host}]" if family == socket.AF_INET6 else host
    print(f"listening on http://{address}:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    server.run([listener])
