"""Bringing the structure of an older model file up to the present format."""

from typing import Any


def to_format_2(tree: Any) -> Any:
    fields = tree["fields"]
    fields["band"] = {"type": "Band", "fields": {"rate": fields.pop("sample_rate")}}
    fields["heard"] = {"type": "Heard", "fields": {"digests": fields.pop("audio_digests")}}
    fields["target"] = {"type": "Classes", "fields": {"names": fields.pop("classes")}}
    return _renamed(tree, {"Course": "Trajectory", "SupervectorPass": "MapAdaptation"})


def _renamed(tree: Any, types: dict[str, str]) -> Any:
    if isinstance(tree, list):
        return [_renamed(item, types) for item in tree]
    if not isinstance(tree, dict) or "type" not in tree:
        return tree
    fields = {name: _renamed(value, types) for name, value in tree["fields"].items()}
    return {"type": types.get(tree["type"], tree["type"]), "fields": fields}


MIGRATIONS = {1: to_format_2}
