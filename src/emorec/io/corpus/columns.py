"""Which column of a table plays which role."""

import fnmatch
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.audio.search import AUDIO_NAME
from emorec.io.tables import Row, column_name, header_key, no_column

# Each role's other names, as `header_key` spells them. A later group counts only if no earlier one is there.
SYNONYMS = {
    "file": (
        "path|file(name|path)|audio(file|path)?|wav(file|path)?",
        "(audio|wav|sound|clip|recording|media)(file)?(name|path|url)?|fname|url|rel(ative)?path",
        "(file|audio|wav|utt|utterance|recording)id|utt",
        "id|key|name",
    ),
    "emotion": (
        "label|class|emotionlabel|emo(class)?",
        "emo(tion)?(class|category|name|type|label|vote)|(major|primary|resp)emo(tion)?|voicevote"
        "|(consensus|majority|gold)(label|vote|emotion)?|groundtruth|emoclassmajor",
        "sentiment|choice|category|annotation|target|mood|affect",
    ),
    "speaker": (
        "speaker(id|name)|spk(id)?|spkrid|(actor|participant)(id)?",
        "(spkr?|speaker|actor|subject|talker)(id|name|no|number|code)?|clientid",
    ),
    "gender": ("sex", "(speaker|actor)(gender|sex)"),
    "fold": ("fold(id|no|number|index)|(k|cv|test)fold",),
    "channel": ("chan|ch|channel(id|no|number|index)|audiochannel",),
    "rater": ("(rater|annotator|listener|judge|evaluator|labell?er|coder|worker)(id)?",),
    "split": (),
    "corpus": (),
}
TIMES = ("start", "end", "duration")
DIMENSIONS = (
    "arousal|activation|emoact|act|aro",
    "valence|emoval|val|pleasure|pleasantness",
    "dominance|emodom|dom|potency|power",
    "intensity|meanemoresp|resplevel",
)
MELD_FILE = "dia{Dialogue_ID}_utt{Utterance_ID}"
FIELD = re.compile(r"\{([^{}:]+)(?::0?(\d+)d?)?\}")  # {take:03} pads with zeros.


def spellings(target: str) -> str:
    """A regular expression for the usual names of a number."""
    key = header_key(target)
    return next((names for names in DIMENSIONS if re.fullmatch(names, key)), re.escape(key))


def candidates(role: str, header: Sequence[str]) -> list[str]:
    """The columns that have the role's own name, or else the best of its other names, singular or plural."""
    if role in SYNONYMS:
        groups = [role, *SYNONYMS[role]]
    else:
        groups = [re.escape(header_key(role)), f"(mean|avg)?({spellings(role)})(mean|avg|score|rating|ewe)?"]
    endings = ("",) if role in ("channel", "rater") else ("", "e?s")  # `channels` is a count.
    for names in (f"({group}){ending}" for group in groups for ending in endings):
        if found := [cell for cell in header if re.fullmatch(names, header_key(cell))]:
            return found
    return []


def named(text: str, header: Sequence[str]) -> list[str]:
    """The columns that the user means by a name, or by several with commas or `*`. Empty if one is absent."""
    found = [cell for cell in header if column_name(cell) == column_name(text)]
    if found or not ("," in text or "*" in text):
        return found or [cell for cell in header if cell and header_key(cell) == header_key(text)]
    if "," not in text:
        return [cell for cell in header if fnmatch.fnmatchcase(column_name(cell), column_name(text))]
    parts = [named(part, header) for part in text.split(",")]
    return list(dict.fromkeys(cell for part in parts for cell in part)) if all(parts) else []


def with_defaults(given: Mapping[str, str], header: Sequence[str]) -> dict[str, str]:
    is_meld = all(named(name, header) for name in ("Dialogue_ID", "Utterance_ID"))
    if is_meld and candidates("file", header) == named("Utterance_ID", header):
        return {"file": MELD_FILE, **given}
    return dict(given)


def lacks(role: str, given: Mapping[str, str], header: Sequence[str]) -> bool:
    text = with_defaults(given, header).get(role)
    if text is None:
        return not candidates(role, header)
    if fields := FIELD.findall(text):
        return not all(named(name, header) or candidates(name, header) for name, _ in fields)
    return bool(text) and not named(text, header) and not (role == "file" and AUDIO_NAME.fullmatch(text))


def assign_roles(
    path: Path, header: Sequence[str], rows: Sequence[Row], given: Mapping[str, str], targets: Sequence[str]
) -> None:
    """Puts each role's cells under the role's name. Roles that take several columns are left to `raters`."""
    given = with_defaults(given, header)
    taken = {cell for text in given.values() for cell in named(text, header) if not FIELD.search(text)}
    free = [cell for cell in header if cell not in taken]
    templates: dict[str, str] = {}
    sources: dict[str, str] = {}
    for role in dict.fromkeys([*SYNONYMS, *targets, *given]):
        text = given.get(role)
        if text is None:
            found = candidates(role, header if role in ("speaker", "corpus") else free)
            found = [cell for cell in found if role in targets or column_name(cell) not in targets]
        elif lacks(role, given, header):
            missing = [name for name, _ in FIELD.findall(text) if not named(name, header)]
            raise EmorecError(f"{path}: --column {role}={text}: {no_column([*missing, text][0], header)}")
        elif FIELD.search(text) or not text or not (found := named(text, header)):
            templates[role] = text
            continue
        if role == "votes" or (len(found) > 1 and role in targets and text):
            continue
        if len(found) == 1:
            sources[role] = column_name(found[0])
        elif found and role != "rater" and not (targets and role == "emotion"):
            raise EmorecError(
                f"{path}: the columns {' and '.join(map(repr, found))} could each be {role!r}; "
                f"choose one, as with --column '{role}={found[0]}'"
            )
    fields = {
        name: column_name((named(name, header) or candidates(name, header))[0])
        for text in templates.values()
        for name, _ in FIELD.findall(text)
    }
    # What is left of a row is searched for times, splits and raters, so a column must not stay as well.
    used = set(sources.values()) - {column_name(cell) for cell in named(given.get("votes", "\0"), header)}
    for row in rows:
        cells = {role: row[name] for role, name in sources.items()}
        cells |= {role: _filled(text, fields, row) for role, text in templates.items()}
        for name in used:
            del row[name]
        row.update(cells)


def _filled(template: str, columns: Mapping[str, str], row: Row) -> str:
    """Empty if a cell that it needs is."""
    if not all(row[columns[name]] for name, _ in FIELD.findall(template)):
        return ""
    return FIELD.sub(lambda field: row[columns[field[1]]].zfill(int(field[2] or 0)), template)
