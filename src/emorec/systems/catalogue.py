"""Finds every feature set and model, emorec's own and those in the modules that a user names."""

import functools
import importlib
import importlib.util
import pkgutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import emorec.features
import emorec.systems
from emorec.errors import EmorecError
from emorec.features.base import FeatureSet
from emorec.stored import CLASSES
from emorec.systems.base import Model


@functools.cache
def import_all() -> None:
    """Registers every stored class that a model file may hold."""
    for package in (emorec.features, emorec.systems):
        for module in pkgutil.iter_modules(package.__path__):
            importlib.import_module(f"{package.__name__}.{module.name}")


def import_modules(modules: Iterable[str | Path]) -> None:
    """Runs the user's own code: each is a .py file, or the name of an installed module."""
    import_all()
    for module in map(str, modules):
        try:
            if not module.endswith(".py"):
                importlib.import_module(module)
                continue
            path = Path(module).resolve()
            if not any(
                getattr(loaded, "__file__", None) == str(path) for loaded in list(sys.modules.values())
            ):
                spec: Any = importlib.util.spec_from_file_location(f"emorec_user_{path.stem}", path)
                sys.modules[spec.name] = importlib.util.module_from_spec(spec)
                spec.loader.exec_module(sys.modules[spec.name])
        except Exception as error:
            sys.modules.pop(f"emorec_user_{Path(module).stem}", None)
            raise EmorecError(f"{module}: cannot be imported: {error!r}") from error


def named(kind: type) -> dict[str, Any]:
    import_all()
    return {cls.name: cls for cls in CLASSES.values() if issubclass(cls, kind) and "name" in vars(cls)}  # type: ignore[attr-defined]


def feature_sets() -> dict[str, type[FeatureSet]]:
    return named(FeatureSet)


def models() -> dict[str, type[Model]]:
    return named(Model)
