"""Web pages from Jinja templates. Every value is escaped, so that users' text stays text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any


def render(template: str, folders: Sequence[Path], **values: Any) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values)
