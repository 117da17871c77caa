"""Labels from the names of folders and files, by a pattern such as `{speaker}/{emotion}/*`."""

import re
from collections.abc import Collection, Sequence

from emorec.errors import EmorecError
from emorec.io.problems import Problems
from emorec.io.tables import Row

TOKEN = re.compile(r"\{\s*([A-Za-z]\w*)\s*(?::(\d+))?\}|\*\*/|\*+|.", re.DOTALL)
ALSO = {"label": "emotion", "class": "emotion", "spk": "speaker", "actor": "speaker", "sex": "gender"}


def fields(pattern: str | None) -> list[str]:
    names = (token[1].lower() for token in TOKEN.finditer(pattern or "") if token[1])
    return [ALSO.get(name, name) for name in names]


def apply_pattern(
    pattern: str,
    rows: Sequence[Row],
    paths: Sequence[str],
    roles: Collection[str],
    problems: Problems,
    from_top: bool,
) -> None:
    """Puts the fields of each path into its row.

    With `from_top`, the pattern's folders are the path's first, and the file may lie deeper. Else they are
    its last. A field takes none of the pattern's separators if it can, so `*_{emotion}` is the last word.
    """
    if unknown := [name for name in fields(pattern) if name not in roles]:
        raise EmorecError(
            f"--pattern {pattern}: {{{unknown[0]}}} is none of {', '.join(roles)}. Write * for other parts"
        )
    folders, slash, name = pattern.replace("\\", "/").removeprefix("./").rpartition("/")
    whole = f"{folders}{slash}**/{name}" if from_top else f"**/{folders}{slash}{name}"
    marks = re.escape("".join(set(pattern) & set("_- ")))
    expressions = [_compiled(whole, field) for field in (f"[^/{marks}]+", "[^/]+?")]
    for row, path in zip(rows, paths):
        spellings = re.sub(r"\.\w+$", "", path), path
        match = next(filter(None, (one.fullmatch(text) for one in expressions for text in spellings)), None)
        row.update(match.groupdict() if match else dict.fromkeys(fields(pattern), "?"))
        if path and not match:
            problems.add(f"the path does not fit the pattern {pattern!r}", row.line)


def _compiled(pattern: str, field: str) -> re.Pattern[str]:
    parts, seen = [], set()
    for token in TOKEN.finditer(pattern):
        if token[1]:
            [name] = fields(token[0])
            own = f"[^/]{{{token[2]}}}" if token[2] else field
            parts.append(f"(?P={name})" if name in seen else f"(?P<{name}>{own})")
            seen.add(name)
        else:
            wildcards = {"**/": "(?:[^/]*/)*?", "*": "[^/]*?", "**": ".*?", "?": "[^/]"}
            parts.append(wildcards.get(token[0], re.escape(token[0])))
    return re.compile("".join(parts), re.IGNORECASE | re.DOTALL)
