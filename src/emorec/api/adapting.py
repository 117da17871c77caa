"""`--from MODEL`: the experiment that adapts a model, and the check that it has not heard the test clips."""

import json
import os
from pathlib import Path

import numpy as np

from emorec.api.hearing import refuse_clips, refuse_speakers
from emorec.errors import EmorecError
from emorec.io.atomic import claim, write_text
from emorec.io.corpus.utterance import escape
from emorec.recipe.plan import Plan
from emorec.recognizer.model_file import SHIPPED_MODELS, ModelFile, read_model


def write_experiment(
    base: str | os.PathLike[str], numbers: tuple[str, ...], work: Path
) -> tuple[Path, ModelFile]:
    """An ordinary experiment, in its own folder, where a user can read and change it."""
    model, folder = read_model(base), work / "exp" / "adapted"
    claim(folder)
    if "#" in (name := base if base in SHIPPED_MODELS else str(Path(base).resolve())):
        raise EmorecError(f"{name}: a conf file cannot name a path with a #")
    write_text(folder / "base_model.conf", f"--type=base_model\n--model={name}\n")
    features, knows = 'features = "base_model"', json.dumps(",".join(map(escape, model.target.names)))
    unadapted = f'unadapted = {{ {features}, model = "unadapted", knows = {knows} }}'
    if not numbers and not model.target.numbers:
        systems = [unadapted, f'adapted = {{ {features}, model = "adapted", knows = {knows} }}']
    elif numbers and set(numbers) <= set(model.target.numbers):
        systems = [unadapted, f'ridge = {{ {features}, model = "ridge" }}']
        systems.append('adapted = { model = "fusion", scores = ["unadapted", "ridge"] }')
    else:  # Its answers are of another kind, and serve as features.
        systems = [f'adapted = {{ {features}, model = "ridge" }}']
    write_text(folder / "adapted.toml", "\n".join(['final = "adapted"', "", "[systems]", *systems, ""]))
    return folder / "adapted.toml", model


def refuse_heard(model: ModelFile, plan: Plan, speakers_too: bool) -> None:
    """A model is never scored on what it was trained on."""
    data, prints = plan.dataset, plan.dataset.prints()
    tested = np.concatenate([fold.test for fold in plan.folds.tested]).tolist()
    heard = model.has_heard(data.audio[tested].tolist(), [prints[i] for i in tested])
    refuse_clips("the model to adapt", [data.utterances[i] for i in tested], heard)
    if speakers_too:
        refuse_speakers("the model to adapt", model.voices_among(data.speaker_names[tested].tolist()))
