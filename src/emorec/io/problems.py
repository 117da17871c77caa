"""Collecting everything that is wrong with an input, so that the user can mend it in one go."""

import re
from collections import Counter
from pathlib import Path

from emorec.errors import EmorecError

SHOWN_OF_A_KIND = 50  # One wrong folder name would otherwise bury every other problem.
SKIP_ADVICE = "--skip-bad goes on without these rows, and lists them."


class Problems:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.found: list[tuple[str, int, str]] = []
        self.advice: dict[str, None] = {}
        self.only_rows = True  # Whether leaving out the lines that are named would mend everything.
        self._places: list[str] = []

    def add(
        self, message: str, line: int = 0, table: str = "", *, advice: str = "", fatal: bool = False
    ) -> None:
        """Messages that differ only in quoted text and numbers count as one kind."""
        self.found.append((table, line, message))
        self.only_rows &= bool(line) and not fatal
        if advice:
            self.advice[advice] = None

    def line_for(self, place: str) -> int:
        """A number to stand for the line of a row that has none, such as a file in a folder."""
        self._places.append(place)
        return len(self._places)

    def place(self, line: int, table: str = "") -> str:
        if line and self._places:
            return self._places[line - 1]
        return f"{table} line {line}".strip() if line else table

    def bad_rows(self, skip_bad: bool) -> set[tuple[str, int]]:
        """The table and line of each row to leave out. Raises unless that is wanted, and is enough."""
        if not (skip_bad and self.only_rows):
            self.raise_if_any(SKIP_ADVICE * self.only_rows)
        return {(table, line) for table, line, _ in self.found}

    def by_row(self) -> list[str]:
        """One line of text for each bad row."""
        causes: dict[tuple[int, str], dict[str, None]] = {}
        for table, line, message in sorted(self.found):
            causes.setdefault((line, table), {})[" ".join(message.splitlines())] = None
        return [f"{self.path}: {self.place(*row)}: {'; '.join(own)}" for row, own in causes.items()]

    def raise_if_any(self, advice: str = "") -> None:
        if not self.found:
            return
        lines = [f"{self.path}: {len(self.found)} problem{'s' * (len(self.found) > 1)}"]
        kinds: Counter[tuple[str, str]] = Counter()
        for table, line, message in sorted(self.found):
            kind = (table, re.sub(r"""'.*'|".*"|\d+""", "", message))
            kinds[kind] += 1
            if kinds[kind] <= SHOWN_OF_A_KIND:
                place = self.place(line, table)
                lines.append(f"  {place}: {message}" if place else f"  {message}")
        if hidden := len(self.found) + 1 - len(lines):
            lines.append(f"  and {hidden} more of the same kinds")
        raise EmorecError("\n".join([*lines, *self.advice, advice]).rstrip())
