"""Labels that are not classes: ratings, tied votes, lists, missing values, and speakers."""

import dataclasses
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.corpus.label_words import QUALIFIERS, emotion_in_file_name, emotion_of_word
from emorec.io.corpus.utterance import Listed, Utterance, class_name, is_placeholder
from emorec.io.problems import SKIP_ADVICE, Problems

LABELS_SHOWN = 8
MAX_SCATTERED_CODES = 20
INTEGER = re.compile(r"[-+]?\d{1,18}")
RATING = re.compile(r"[-+\u2212]?(\d*[.,]\d+(e[-+]?\d+)?|\d+e[-+]\d+|[\d.,]+ ?%|\d+ ?/ ?\d+)")
LIST = re.compile(r"""(c|list|array)?[\[{(](.*(["',;:]|\d \d|\.\d).*|\s*)[\]})]|.*\w ?[:=(] ?[01]?\.\d+.*""")
UNDECIDED = re.compile(
    r"xxx+|no[ _-]?(agreement|consensus|majority|label)|un(label+ed|annotated|rated)|tied?"
)
BETWEEN_VOTES = re.compile(r"\s*[:;,|/+&]\s*| and | or ")
BETWEEN_WORDS = re.compile(r"[ _.-]+")
SPEAKER = r"(actor|actress|speaker|spkr?|subject|subj|sub|participant|person|talker|user|sprecher|locuteur)"
NAMED_SPEAKER = re.compile(rf"{SPEAKER}([ _-]?\d+|[ _-]\w+)")
NUMBERED_FOLDER = re.compile(
    r"(ses|session|fold|batch|part|disc|day|id|vp|[spmf])[ _-]?\d+[mf]?|\d{4,}|\d+[mf]"
)
MSP_CLASSES = set("ashufdcno")  # Beside these, `x` is no agreement.
MISSING = "marks of a missing or undecided label"
LISTED = "JSON, lists or scores"
TIED = "several labels in one, as from tied votes"
FOLDERS_ADVICE = (
    "Give a table with the columns file,speaker,emotion, or a --pattern such as '{speaker}/*_{emotion}_*'"
)


def checked_labels(
    listed: Sequence[Listed], mapped: Collection[str], are_folders: bool, skip_bad: bool, problems: Problems
) -> list[Listed]:
    """Refuses doubtful labels, but for those that a label map names: the user has seen them.

    Beside votes, a consensus such as `X` or `A:N` is a tie. With `skip_bad`, bad rows go to `problems`.
    """
    clips = [one.clip for one in listed]
    having = defaultdict(list)
    for one in listed:
        for label in {one.clip.emotion, *dict(one.clip.votes)} - {""}:
            having[label].append(one)
    voted = {label for clip in clips for label, _ in clip.votes}
    ties, lines, told, only_rows = set[str](), [], set(mapped), True
    for doubtful, cause in _doubts(set(having), clips, are_folders):
        labels = sorted(set(doubtful) - told)
        told.update(labels)
        if cause in (MISSING, TIED):
            ties |= {x for x in labels if x not in voted and all(one.clip.votes for one in having[x])}
        rows = [(label, one) for label in labels if label not in ties for one in having[label]]
        if skip_bad and cause in (MISSING, LISTED, TIED):
            for label, one in rows:
                problems.add(f"the label {label[:60]!r} is among {cause}", one.line, one.table)
        elif rows:
            only_rows &= cause in (MISSING, LISTED, TIED)
            shown = [repr(label[:60]) for label in labels[:LABELS_SHOWN]] + ["..."] * (
                len(labels) > LABELS_SHOWN
            )
            first = problems.place(rows[0][1].line, rows[0][1].table)
            lines.append(f"  {', '.join(shown)}: {cause} ({len(rows)} of the clips, such as {first})")
    if lines:
        kind, advice = ("folders", FOLDERS_ADVICE) if are_folders else ("labels", "Give each clip one class")
        raise EmorecError(
            "\n".join([f"{problems.path}: these {kind} do not look like classes:", *lines])
            + f"\n{advice}, or pass --label-map with the columns from,to. "
            "An empty `to` drops a label, and a label mapped to itself is kept as a class."
            + f" {SKIP_ADVICE}"
            * only_rows
        )
    return [
        one._replace(clip=dataclasses.replace(one.clip, emotion="")) if one.clip.emotion in ties else one
        for one in listed
    ]


def _doubts(
    labels: set[str], clips: Sequence[Utterance], are_folders: bool
) -> Iterator[tuple[Collection[str], str]]:
    signs = {"-", "--"} if "+" in labels else set()
    missing = {label for label in labels - signs if is_placeholder(label) or UNDECIDED.fullmatch(label)}
    if len(labels) > 3 and labels - MSP_CLASSES == {"x"} and {"n", "s"} <= labels:
        missing.add("x")
    yield missing, MISSING
    yield list(filter(RATING.fullmatch, labels)), "ratings, which need --target, or grouping into classes"
    yield list(filter(LIST.fullmatch, labels)), LISTED
    yield _ties(labels - missing), TIED
    codes = {label: int(label) for label in labels if INTEGER.fullmatch(label)}
    if len(codes) > MAX_SCATTERED_CODES and max(codes.values()) - min(codes.values()) > 1.5 * len(codes):
        yield codes, "too many and too scattered for class codes, so ratings or ids"
    yield _speakers(labels, clips, are_folders), "speakers or sessions"
    yield _speakers_with_classes(labels, clips), "each a speaker joined to a class"


def _ties(labels: set[str]) -> list[str]:
    """`happy/excited` is one class, unless its parts also occur alone or in another order."""
    votes = {label: list(filter(None, BETWEEN_VOTES.split(label))) for label in labels}
    votes = {label: parts for label, parts in votes.items() if len(parts) > 1}
    first, later = {parts[0] for parts in votes.values()}, {p for parts in votes.values() for p in parts[1:]}
    alone = labels | (first & later)
    ties = [
        label
        for label, parts in votes.items()
        if not alone.isdisjoint(parts) or all(len(part) == 1 and part.isascii() for part in parts)
    ]
    words = {label: BETWEEN_WORDS.split(label) for label in labels}
    return ties + [label for label, parts in words.items() if len(parts) > 1 and labels.issuperset(parts)]


def _speakers(labels: set[str], clips: Sequence[Utterance], are_folders: bool) -> Collection[str]:
    named = [
        x for x in labels if NAMED_SPEAKER.fullmatch(x) or (are_folders and NUMBERED_FOLDER.fullmatch(x))
    ]
    if len(named) > 1 and 2 * len(named) > len(labels):
        return named
    if len(labels) > 1 and all(class_name(clip.speaker or "") == clip.emotion for clip in clips):
        return labels
    if not are_folders or any(emotion_of_word(label) or label in QUALIFIERS for label in labels):
        return ()
    # Whatever the folders are called, each speaker's files name the same mixture of emotions.
    inside: dict[str, Counter[str | None]] = defaultdict(Counter)
    for clip in clips:
        inside[clip.emotion][emotion_in_file_name(Path(clip.source.location).stem)] += 1
    is_mixed = all(max(own.values()) <= 0.6 * own.total() for own in inside.values())
    return labels if is_mixed and len(set.intersection(*map(set, inside.values())) - {None}) > 1 else ()


def _speakers_with_classes(labels: set[str], clips: Sequence[Utterance]) -> Collection[str]:
    """TESS has `OAF_angry`, `OAF_sad`, `YAF_angry` and `YAF_sad`. `very_sad` is a class all the same."""
    voices = {(clip.emotion, clip.speaker) for clip in clips}
    if len(voices) > len(labels):
        return ()
    for pattern in (r"(.+?)[ _.-]+(.+)", r"(.+)[ _.-]+(.+)"):
        pairs = {label: match.groups() for label in labels if (match := re.fullmatch(pattern, label))}
        heads, tails = (Counter(pair[side] for pair in pairs.values()) for side in (0, 1))
        in_grid = sum(heads[head] > 1 and tails[tail] > 1 for head, tail in pairs.values())
        is_qualified = any(2 * len(QUALIFIERS & side.keys()) >= len(side) for side in (heads, tails))
        if 2 * in_grid > len(labels) and not is_qualified:
            return pairs
    return ()
