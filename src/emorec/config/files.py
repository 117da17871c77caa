"""Where files are: the recipe's own, in the installed package or the checkout, and an experiment's."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from emorec.errors import EmorecError

MAX_TOML_BYTES = 100_000
MAX_DOTS = 1000  # In a line. tomllib needs time and memory by the square of a dotted key's length.
PACKAGE = Path(__file__).resolve().parents[1]
SHIPPED = PACKAGE / "recipe_files" if (PACKAGE / "recipe_files").is_dir() else PACKAGE.parents[1]


def find_conf(name: str, suffix: str, folders: Sequence[Path]) -> Path:
    """`name` as a path if it ends in `suffix`, else the first such file in `folders` or the shipped conf/."""
    folders = [*folders, SHIPPED / "conf"]
    if name.endswith(suffix):
        candidates = [Path(name), *(folder / name for folder in folders)]
    else:
        candidates = [folder / f"{name}{suffix}" for folder in folders]
    for path in candidates:
        if path.is_file():
            return path.resolve()
    kind = "experiment" if suffix == ".toml" else "feature set"
    known = sorted({path.stem for folder in folders for path in folder.glob(f"*{suffix}")} - {"slurm"})
    raise EmorecError(
        f"no {kind} called {name!r}. Give the path of a {suffix} file, or one of: {', '.join(known)}"
    )


def read_toml(name: str, folders: Sequence[Path]) -> tuple[Path, dict[str, Any]]:
    path = find_conf(name, ".toml", folders)
    if path.stat().st_size > MAX_TOML_BYTES:
        raise EmorecError(f"{path}: the limit for an experiment's file is {MAX_TOML_BYTES // 1000} kB")
    try:
        text = path.read_text(encoding="utf-8-sig")
        if max(line.count(".") for line in text.split("\n")) > MAX_DOTS:
            raise RecursionError
        return path, tomllib.loads(text)
    except RecursionError:
        raise EmorecError(f"{path}: its tables or lists are nested too deeply") from None
    except ValueError as error:  # Of the syntax, the encoding, or a number of thousands of digits.
        raise EmorecError(f"{path}: {error}") from error


class Layout(NamedTuple):
    """The places that the stages read and write."""

    conf: Path
    data: Path
    feats: Path
    exp: Path

    @staticmethod
    def of(work: Path, experiment: str, folders: Sequence[Path], data: str | None) -> Layout:
        conf, table = read_toml(experiment, folders)
        own = table.get("data", "all")
        if not isinstance(data := data or own, str) or not re.fullmatch(r"[^./][^/]*", data):
            raise EmorecError(f"{conf}: data is {data!r}, and must be the name of a folder in data/")
        if (name := conf.stem if data == own else f"{conf.stem}-{data}") == "feats":
            raise EmorecError(f"{conf}: exp/feats is taken, so give the experiment another name")
        return Layout(conf, work / "data" / data, work / "exp" / "feats" / data, work / "exp" / name)
