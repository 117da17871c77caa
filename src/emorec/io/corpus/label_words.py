"""Words that help to tell a folder of one class from a folder of one speaker. No class needs to be here."""

import re

EMOTIONS = {
    "anger": "ang|anger|angry",
    "boredom": "bored(om)?",
    "calm": "calm",
    "disgust": "dis|disgust(ed)?",
    "fear": "fea|fear(ful)?|afraid",
    "happiness": "hap|happy|happiness|joy(ful)?",
    "neutral": "neu|neutral",
    "sadness": "sad|sadness",
    "surprise": "sur|surprised?",
}
EMOTION = re.compile("|".join(f"(?P<{name}>{words})" for name, words in EMOTIONS.items()))
MORE_CLASSES = frozenset(
    re.findall(
        r"\w+",
        """amused amusement annoyed anxiety anxious concerned confused confusion contempt disappointed
        disappointment emphatic exc excited excitement fru frustrated frustration guilt interest love oth
        other others pain pride relief shame sleepy stress stressed tired""",
    )
)
# The emotion's code in the file names of RAVDESS, EmoDB and SAVEE.
CODED = re.compile(
    r"0\d-0\d-(0\d)(?:-\d\d){4}|\d\d[ab]\d\d([WLEAFTN])[a-f]|(?:[A-Z]{2}_)?([adfhn]|sa|su)\d\d"
)
# They divide a class, or are classes that cut across emotions.
QUALIFIERS = frozenset(
    re.findall(
        r"\w+",
        """high low mid medium hi lo very slightly somewhat mild mildly strong strongly weak normal
        intense hot cold not non no positive negative pos neg active passive loud soft quiet fast slow
        male female man woman men women young old child adult acted posed real fake genuine spontaneous
        natural synthetic speech song clean noisy arousal valence happily sadly angrily sehr etwas leicht
        stark hoch niedrig très peu fort faible muy poco alta alto baja bajo molto muito""",
    )
)


def emotion_of_word(word: str) -> str | None:
    match = EMOTION.fullmatch(word)
    return match.lastgroup if match else None


def emotion_in_file_name(stem: str) -> str | None:
    if coded := CODED.fullmatch(stem):
        return "".join(coded.groups(""))
    return next(filter(None, map(emotion_of_word, re.findall("[a-z]+", stem.lower()))), None)
