"""`emorec init`."""

import argparse
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from emorec.config.files import SHIPPED
from emorec.errors import EmorecError

RUN_SH = """\
#!/usr/bin/env bash
# This recipe's data comes from local/prepare_data.py, and its experiments from conf/.
# The stages are emorec's own. See ./run.sh --help.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=/dev/null
. "$here/path.sh"
shared=$(python -c 'from emorec.config.files import SHIPPED; print(SHIPPED)')
EMOREC_INSTALLED=true exec bash "$shared/run.sh" --recipe "$here" "$@"
"""
PATH_SH = """\
# shellcheck shell=bash
# The Python in which emorec is installed. A cluster's nodes read this file too.
export PATH={programs}:"$PATH"
"""


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "init",
        help="start a recipe of your own",
        description="Writes a thin run.sh, with conf/ and local/ to edit.",
        epilog="example: emorec init my_recipe && my_recipe/run.sh --corpus clips.csv",
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    parser.set_defaults(run=init)


def init(arguments: argparse.Namespace) -> None:
    folder: Path = arguments.folder
    if folder.exists() and any(folder.iterdir()):
        raise EmorecError(f"{folder} is not empty, and nothing in it will be overwritten")
    for source in [*SHIPPED.glob("conf/*.*"), *SHIPPED.glob("local/*.py"), SHIPPED / "cmd.sh"]:
        copy = folder / source.relative_to(SHIPPED)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)  # Not its mode: the installation may be read-only.
    (folder / "path.sh").write_text(PATH_SH.format(programs=shlex.quote(str(Path(sys.executable).parent))))
    (folder / "run.sh").write_text(RUN_SH)
    (folder / "run.sh").chmod(0o755)
    run = shlex.quote(str(folder.absolute() / "run.sh"))
    print(f"Wrote {folder}. Try the synthetic demo with {run}, or your clips with {run} --corpus CORPUS")
