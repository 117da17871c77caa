"""Bringing the structure of an older model file up to the present format."""

from typing import Any


def to_format_2(tree: Any) -> Any:
    fields = tree["fields"]
    fields["band"] = {"type": "Band", "fields": {"rate": fields.pop("sample_rate")}}
    fields["heard"] = {"type": "Heard", "fields": {"digests": fields.pop("audio_digests")}}
    return tree


MIGRATIONS = {1: to_format_2}
