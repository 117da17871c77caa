"""Small trees of synthetic speech in the layouts of the real corpora, oddities included.

Each is large enough to train a whole recipe on. None has the published counts, so preparing one
needs EMOREC_PARTIAL_CORPUS=true.
"""

import itertools
import shutil
import zlib

import numpy as np
import soundfile

from emorec.io.audio.demo import synthesise_clip

APPLE_DOUBLE = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X"


def write_clip(path, voice, style, rate=16000, channels=1, **options):
    take = zlib.crc32(f"{path.parent.name}/{path.name}".encode())
    samples = synthesise_clip(voice, style, take, seconds=0.7, rate=rate)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.tile(samples[:, None], channels), rate, **options)


def write_lines(path, lines, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding)


def emodb(folder):
    """84 clips of 4 speakers. 56 pass the ratings, which also list recordings that are absent."""
    styles = dict(zip("WLEAFNT", ("angry", "sad", "angry", "happy", "happy", "neutral", "sad")))
    texts = {"a01": (80, 60), "a02": (100, 95), "b01": (75, 90)}
    ratings = {"14b09Tb": (95, 85), "03a01Ab": (90, 55)}
    for (voice, speaker), code, text in itertools.product(enumerate(("03", "08", "10", "09")), styles, texts):
        write_clip(folder / "wav" / f"{speaker}{text}{code}a.wav", voice, styles[code])
        ratings[f"{speaker}{text}{code}a"] = texts[text]
    rows = [
        f"{number}\xa0\xa0\t{name}.wav\t{recognised},00\xa0\xa0\t{natural},00\xa0\xa0"
        for number, (name, (recognised, natural)) in enumerate(sorted(ratings.items()), 1)
    ]
    write_lines(folder / "erkennung.txt", ["Nr.\tSatz\terkannt\tnatuerlich", *rows], "latin-1")
    write_lines(folder / "silb" / "03a01Fa.silb", ["0.1 der"])


def ravdess(folder):
    """128 clips at 48 kHz from 8 actors in all six folds, and a second copy of them inside."""
    styles = ("neutral", "neutral", "happy", "sad", "angry", "happy", "angry", "happy")
    for actor, (code, style), take in itertools.product(
        (1, 2, 3, 4, 6, 8, 11, 12), enumerate(styles, 1), (1, 2)
    ):
        path = folder / f"Actor_{actor:02}" / f"03-01-{code:02}-01-01-{take:02}-{actor:02}.wav"
        write_clip(path, actor - 1, style, rate=48000, channels=2 if code == take == 2 else 1)
    takes = folder / "Actor_03"
    shutil.copy(takes / "03-01-03-01-01-01-03.wav", takes / "03-01-03-01-01-02-03.wav")
    for actor in sorted(folder.glob("Actor_*")):
        shutil.copytree(actor, folder / "audio_speech_actors_01-24" / actor.name)
    write_clip(folder / "song" / "03-02-01-01-01-01-01.wav", 0, "neutral")


def aibo(folder):
    """99 chunks: 6 children at Ohm, with gaps in their numbers, and 3 at Mont. No spk2gender."""
    styles = {"A": "angry", "E": "angry", "N": "neutral", "P": "happy", "R": "sad"}
    children = ("Ohm_01", "Ohm_02", "Ohm_05", "Ohm_06", "Ohm_18", "Ohm_32", "Mont_01", "Mont_02", "Mont_25")
    five, two = [], []
    for (voice, child), (turn, label) in itertools.product(enumerate(children), enumerate("AAEENNNPPRR")):
        name = f"{child}_{turn:03}_00"
        write_clip(folder / "wav" / f"{name}.wav", voice, styles[label])
        five.append(f"{name} {label} 0.8")
        two.append(f"{name} {'NEG' if turn in (0, 1, 2, 9) else 'IDL'} 1")  # NEG is not A + E.
    write_lines(folder / "labels/IS2009EmotionChallenge/chunk_labels_5cl_corpus.txt", sorted(five))
    write_lines(folder / "labels/IS2009EmotionChallenge/chunk_labels_2cl_corpus.txt", sorted(two))


def susas(folder):
    """108 words of 2 speakers in SPHERE at 8 kHz, in both byte orders. m4 has no free fall."""
    styles = {"neutral": "neutral", "medst": "sad", "hist": "happy", "scream": "angry", "freefall": "happy"}
    words = [f"{word}{take}" for word in ("break", "change", "eight", "go", "help", "six") for take in (1, 2)]
    roller = folder / "speech/actual/roller"
    for (voice, speaker), condition, word in itertools.product(enumerate(("m4", "f1")), styles, words):
        if (speaker, condition) != ("m4", "freefall"):
            path = roller / speaker / condition / f"{word}.sph"
            write_clip(path, voice, styles[condition], 8000, format="NIST", endian=("BIG", "LITTLE")[voice])
    write_clip(roller / "f1/hist_oov_all/all1.sph", 1, "happy", 8000, format="NIST")
    write_clip(folder / "speech/simulated/boston1/neutral/break1.sph", 0, "neutral", 8000, format="NIST")


def iemocap(folder):
    """100 turns in the four classes, from five sessions, among turns with other labels."""
    styles = {"ang": "angry", "hap": "happy", "exc": "happy", "neu": "neutral", "sad": "sad"}
    for session, kind in itertools.product(range(1, 6), ("F_impro01", "M_script01_1")):
        root, dialog = folder / f"Session{session}", f"Ses{session:02}{kind}"
        lines = ["% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]", ""]
        for (turn, label), sex in itertools.product(enumerate([*styles, "xxx", "fru"]), "FM"):
            name, voice = f"{dialog}_{sex}{turn:03}", 2 * session + (sex == "F")
            write_clip(root / "sentences/wav" / dialog / f"{name}.wav", voice, styles.get(label, "neutral"))
            lines += [f"[{turn}.2901 - {turn}.9901]\t{name}\t{label}\t[1.5000, {1 + turn / 2:.4f}, 2.5000]"]
            lines += ["C-E2:\tNeutral;\t()", "A-E3:\tval 3; act 2; dom  2;\t()", ""]
        labels = root / "dialog/EmoEvaluation"
        write_lines(labels / f"{dialog}.txt", lines)
        write_lines(labels / "Categorical" / f"{dialog}_e2_cat.txt", [f"{dialog}_F000 :Neutral state; ()"])
        (labels / f"._{dialog}.txt").write_bytes(APPLE_DOUBLE)
        (root / "sentences/wav" / dialog / f"._{dialog}_F000.wav").write_bytes(APPLE_DOUBLE)
        write_clip(root / "dialog/wav" / f"{dialog}.wav", 0, "neutral", channels=2)


def cremad(folder):
    """90 clips of 5 actors. One is silent, one has a short name, and one pair is identical."""
    styles = {"ANG": "angry", "DIS": "angry", "FEA": "happy", "HAP": "happy", "NEU": "neutral", "SAD": "sad"}
    actors = {"1001": "Male", "1002": "Female", "1005": "Male", "1076": "Female", "1040": "Male"}
    audio = folder / "AudioWAV"
    for (voice, actor), code, sentence in itertools.product(enumerate(actors), styles, ("IEO", "ITH", "MTI")):
        level = "HI" if sentence == "IEO" and code != "NEU" else "XX"
        write_clip(audio / f"{actor}_{sentence}_{code}_{level}.wav", voice, styles[code])
    soundfile.write(audio / "1076_MTI_SAD_XX.wav", np.zeros(11200), 16000)
    (audio / "1040_ITH_SAD_XX.wav").rename(audio / "1040_ITH_SAD_X.wav")
    shutil.copy(audio / "1002_MTI_HAP_XX.wav", audio / "1002_MTI_NEU_XX.wav")
    rows = [f'{actor},30,"{sex}","Unknown","Not Hispanic"' for actor, sex in actors.items()]
    write_lines(folder / "VideoDemographics.csv", ['"ActorID","Age","Sex","Race","Ethnicity"', *rows])
    lines = ['"","A","D","F","H","N","S","fileName","meanEmoResp"']
    for number, path in enumerate(sorted(audio.iterdir()), 1):
        name = path.stem.ljust(15, "X")
        voice = [
            3 * (code in name) + 3 * (code == "NEU" and "FEA" in name) for code in styles
        ]  # Fear is tied.
        lines.append(f'"1{number:05}",{",".join(map(str, voice))},"{name}",{number}.5')
        lines.append(f'"2{number:05}",9,0,0,0,0,0,"{name}",99')  # From the face.
    write_lines(folder / "processedResults/tabulatedVotes.csv", lines)


def nemo(folder):
    """18 clips of 3 actors."""
    styles = {"anger": "angry", "neutral": "neutral", "sadness": "sad"}
    for (voice, actor), emotion, take in itertools.product(enumerate(("EB0", "IC0", "KD0")), styles, (1, 12)):
        write_clip(folder / "samples" / f"{actor}_{emotion}_{take}.wav", voice, styles[emotion])


def msp_podcast(folder):
    """40 turns, 8 of each speaker, and one more that is listed without its recording."""
    sets = {"1": "Train", "Unknown": "Train", "3": "Development", "4": "Test1", "5": "Test2"}
    votes = {"A": "Angry Angry Sad", "S": "Sad Sad Other-tired", "X": "Sad Angry", "O": "Other-x Other-y Sad"}
    consensus = ["FileName,EmoClass,EmoAct,EmoVal,EmoDom,SpkrID,Gender,Split_Set"]
    detailed = ["FileName,WorkerID,EmoClass_Major,EmoClass_Second,EmoAct,EmoVal,EmoDom"]
    for (voice, speaker), (turn, code) in itertools.product(enumerate(sets), enumerate("AAASSSXO")):
        name = f"MSP-PODCAST_{voice:04}_{turn:04}.wav"
        write_clip(folder / "Audios" / name, voice, "angry" if code == "A" else "sad")
        consensus.append(f"{name},{code},{6 if code == 'A' else 2}.2,3.0,4.0,{speaker},Male,{sets[speaker]}")
        detailed += [f'{name},W{n},{vote},"Sad,Angry",4,4,4' for n, vote in enumerate(votes[code].split())]
    write_lines(
        folder / "Labels/labels_consensus.csv", [*consensus, "MSP-PODCAST_9_9.wav,A,1,1,1,1,Male,Train"]
    )
    write_lines(folder / "Labels/labels_detailed.csv", detailed)
