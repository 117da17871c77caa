"""Options from conf files and experiments, checked against the dataclass that defines them."""

import contextlib
import dataclasses
import math
import typing
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import emorec.recognizer.model_file  # noqa: F401 (a model is a feature set too)
from emorec.config.files import find_conf
from emorec.errors import EmorecError
from emorec.features.base import FeatureSet
from emorec.systems import catalogue

BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


@contextlib.contextmanager
def errors_in(place: object) -> Iterator[None]:
    try:
        yield
    except (EmorecError, UnicodeDecodeError) as error:
        raise EmorecError(f"{place}: {error}") from error


def one_of[T](choices: Mapping[str, T], name: Any, what: str) -> T:
    if not isinstance(name, str) or name not in choices:
        raise EmorecError(f"{what} is {name!r}, and must be one of: {', '.join(sorted(choices))}")
    return choices[name]


def build(cls: Any, options: Mapping[str, Any]) -> Any:
    """An instance of the dataclass `cls`. Values may be text, as in a conf file."""
    hints = typing.get_type_hints(cls)
    types = {field.name: hints[field.name] for field in dataclasses.fields(cls)}
    return cls(**{k: converted(v, one_of(types, k, "an option"), k) for k, v in options.items()})


def converted(value: Any, kind: Any, name: str) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Literal:
        return one_of({choice: choice for choice in arguments}, value, name)
    if origin is tuple:
        items = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else [value]
        return tuple(converted(item, arguments[0], name) for item in items)
    if kind is bool:
        return one_of(BOOLEANS, str(value).lower(), name)
    if kind is str and isinstance(value, str):
        return value.strip()
    with contextlib.suppress(ValueError, OverflowError):
        if kind in (int, float) and math.isfinite(number := kind(str(value))):
            return number
    wanted = {int: "a whole number", float: "a number"}.get(kind, "text")
    raise EmorecError(f"{name} is {value!r}, and must be {wanted}")


def read_feature_set(name: str, folders: Sequence[Path] = ()) -> FeatureSet:
    """From a file of `--name=value` lines, as in Kaldi. `--type` says which feature set they set up."""
    path = find_conf(name, ".conf", folders)
    options = {}
    with errors_in(path):
        for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
            if text := line.partition("#")[0].strip():
                option, equals, value = text.partition("=")
                if not option.startswith("--") or len(option.split()) > 1:
                    raise EmorecError(f"line {number} is not --name=value")
                options[option[2:].strip().replace("-", "_")] = value.strip() if equals else "true"
        return build(one_of(catalogue.feature_sets(), options.pop("type", None), "--type"), options).pinned()


def as_flags(component: Any) -> list[str]:
    """The options that differ from their defaults, as a conf file or a step takes them."""
    return [
        f"--{field.name.replace('_', '-')}={','.join(map(str, value)) if isinstance(value, tuple) else value}"
        for field in dataclasses.fields(component)
        if field.compare and (value := getattr(component, field.name)) != field.default
    ]
