"""Scoring a saved model on labelled clips."""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emorec.api.hearing import refuse_clips, refuse_speakers
from emorec.api.training import AnyPath, Corpora, listed_corpora, reading_from
from emorec.data.corpora import read_corpora, unknown_classes
from emorec.data.dataset import listed, skipping_note
from emorec.data.inspection import audio_digest, describe
from emorec.errors import AudioError, EmorecError
from emorec.evaluation.report import write_report
from emorec.evaluation.results import FINAL, Results, Scored, write_tables
from emorec.features.front_end import to_mono
from emorec.features.landmarks import audio_print
from emorec.io.atomic import claim
from emorec.io.audio import read_audio
from emorec.io.corpus import Utterance
from emorec.io.progress import progress
from emorec.io.reading import Reading
from emorec.recipe import previous, workdir
from emorec.recognizer.labeller import chosen_classes
from emorec.recognizer.model_file import Features
from emorec.recognizer.recognizer import Recognizer
from emorec.systems.adapted import matching
from emorec.systems.targets import Classes, Target
from emorec.systems.targets.classes import renormalised

TITLE = "saved_model"


def evaluate_model(
    recognizer: Recognizer,
    corpus: Corpora,
    work: AnyPath | None = None,
    *,
    classes: str | Sequence[str] | None = None,
    speaker_norm: bool = False,
    drop_duplicates: bool = False,
    allow_shared_speakers: bool = False,
    embed_audio: bool = False,
    **options: Any,
) -> Results:
    """Scores a trained model on labelled clips: those marked `test`, if the corpus has a split."""
    with contextlib.ExitStack() as stack:
        if folder := Path(work).resolve() / "exp" / TITLE if work else None:
            stack.enter_context(workdir.locked(folder.parents[1]))
            claim(folder)
            stack.enter_context(previous.retired_on_failure(folder))
        target = recognizer.model.target
        asked, options["target"] = options.get("target"), target.numbers
        reading = reading_from(options)
        if options:
            raise TypeError(f"evaluate_model has no option {next(iter(options))}")
        if asked and set(Reading(targets=asked).targets) != set(target.numbers):
            raise EmorecError(f"--target does not fit this model, which predicts {', '.join(target.names)}")
        found = read_corpora(listed_corpora(corpus), (), reading)
        rated = [clip for clip in found if clip.split == "test"] or list(found)
        if not target.numbers:
            target = _among(target, classes)
            rated = _respelled(rated, target.names)
        clips = list(filter(target.has_truth, rated))
        results = _scored(
            recognizer,
            target,
            clips,
            speaker_norm,
            drop_duplicates,
            reading.distinct_speakers,
            allow_shared_speakers,
        )
        results = dataclasses.replace(
            results, rated=rated, notes=[*results.notes, *skipping_note(found.skipped)]
        )
        if folder:
            write_report(results, folder / "report.html", embed_audio)
            write_tables(results, folder)
            previous.discard(folder)
        return results


def _among(target: Target, classes: str | Sequence[str] | None) -> Target:
    if len(places := chosen_classes(target.names, classes)) < 2:
        raise EmorecError(f"--classes takes two or more of: {', '.join(target.names)}")
    return Classes(tuple(target.names[place] for place in places)) if classes else target


def _respelled(clips: Sequence[Utterance], known: Sequence[str]) -> list[Utterance]:
    """`angry` is the model's `anger`."""
    names = sorted({clip.emotion for clip in clips} - {""})
    places = dict(zip(names, matching(names, known).tolist()))
    if unseen := {name for name, place in places.items() if place < 0}:
        raise EmorecError(unknown_classes(unseen, set(known)))
    return [dataclasses.replace(c, emotion=known[places[c.emotion]]) if c.emotion else c for c in clips]


def _scored(
    recognizer: Recognizer,
    target: Target,
    clips: Sequence[Utterance],
    speaker_norm: bool,
    drop_duplicates: bool,
    distinct_speakers: bool,
    allow_shared_speakers: bool,
) -> Results:
    model = recognizer.model
    normalised_system = recognizer.speaker_norm_system() if speaker_norm else None
    if speaker_norm and not all(clip.speaker for clip in clips):
        raise EmorecError("speaker normalisation needs speaker ids, and some or all clips have none")

    alone, together = np.full((2, len(clips), len(recognizer.classes)), np.nan)
    digests, prints = [""] * len(clips), [np.zeros(0, np.uint32)] * len(clips)
    features: dict[int, Features] = {}
    problems = []
    for index, clip in enumerate(progress(clips, "scoring")):
        try:
            samples, rate = read_audio(clip.source)
            found = model.extract(model.band.prepare(samples, rate))
        except AudioError as error:
            named = clip.source.location in str(error)
            problems.append(str(error) if named else f"{describe(clip.source)}: {error}")
            continue
        digests[index], prints[index] = audio_digest(samples), audio_print(to_mono(samples), rate)
        alone[index] = model.posteriors([found], model.final)[0]
        if speaker_norm:
            features[index] = found
    heard = model.has_heard(digests, prints)
    if not drop_duplicates or heard.all():
        refuse_clips("the model", clips, heard, " --drop-duplicates leaves these out.")
    kept, protocol = np.flatnonzero(~heard).tolist(), "a saved model"
    if len(problems) == len(kept):
        raise EmorecError(f"no clip could be scored:\n{listed(problems)}")
    if not distinct_speakers and (shared := model.voices_among(clips[i].speaker for i in kept)):
        if not allow_shared_speakers:
            refuse_speakers("the model", shared)
        protocol += ", speaker-dependent"

    systems = [Scored(FINAL, "clip", alone[kept])]
    if normalised_system:
        by_speaker: dict[str | None, list[int]] = {}
        for index in filter(features.__contains__, kept):
            by_speaker.setdefault(clips[index].speaker, []).append(index)
        for own in by_speaker.values():
            together[own] = model.posteriors([features[i] for i in own], normalised_system)
        systems.insert(0, Scored(normalised_system, "speaker_norm", together[kept]))
    notes = [f"{heard.sum()} clips are left out, since the model was trained on their audio"] * bool(
        heard.any()
    )
    if target != model.target:
        chosen = matching(target.names, model.target.names)
        systems = [dataclasses.replace(s, posteriors=renormalised(s.posteriors[:, chosen])) for s in systems]
    return Results(TITLE, protocol, target, [clips[i] for i in kept], systems, problems, notes=notes)
