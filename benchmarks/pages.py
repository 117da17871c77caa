"""Printing tables, and putting them between their markers in the project's pages."""

import re
from collections.abc import Iterable, Sequence

from harness import ROOT


def publish(name: str, rows: Iterable[Sequence[object]], write: bool) -> None:
    """The first row is the header. It replaces what a page has between `<!-- name -->` and its end."""
    lines = []
    for row in rows:
        lines.append(f"| {' | '.join(map(str, row))} |")
        print(lines[-1], flush=True)
        if len(lines) == 1:
            lines.append("|" + "---|" * len(row))
    for page in (
        [*ROOT.glob("docs/*.md"), *ROOT.glob("egs/*/RESULTS.md"), ROOT / "benchmarks/RESULTS.md"]
        if write
        else ()
    ):
        if f"<!-- {name} -->" in (text := page.read_text()):
            before, after = re.split(f"(?s)<!-- {name} -->.*?<!-- end -->", text, maxsplit=1)
            page.write_text("\n".join([f"{before}<!-- {name} -->", *lines, f"<!-- end -->{after}"]))
