"""`emorec serve`."""

import argparse
import dataclasses
from typing import Any

import emorec
from emorec.cli.evaluate import MODULE_HELP
from emorec.cli.predict import MODEL_HELP, positive
from emorec.errors import EmorecError
from emorec.service import Limits


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "serve",
        help="label recordings and live audio over HTTP",
        description="POST a recording to /predict, send live audio to /stream, or open the page.",
        epilog="example: emorec serve model.h5 --port 8000",
    )
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--host", default="127.0.0.1", help="where to listen (default: this machine only)")
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one (default: 8000)")
    for limit in dataclasses.fields(Limits):
        option, meaning = (
            f"--{limit.name.replace('_', '-')}",
            f"{limit.metadata['help']} (default: %(default)s)",
        )
        parser.add_argument(option, type=positive, default=limit.default, metavar="N", help=meaning)
    parser.add_argument("--module", action="append", default=[], help=MODULE_HELP)
    parser.set_defaults(run=serve)


def serve(arguments: argparse.Namespace) -> None:
    try:
        from emorec.service.server import run
    except ModuleNotFoundError as error:
        raise EmorecError(f"the service needs {error.name}: pip install 'emorec[serve]'") from None
    limits = Limits(**{limit.name: getattr(arguments, limit.name) for limit in dataclasses.fields(Limits)})
    run(emorec.load(arguments.model, arguments.module), limits, arguments.host, arguments.port)
