import csv
import io

import numpy as np
import pytest

from emorec.cli import main
from emorec.evaluation.results import Results, Scored, write_tables
from emorec.io.audio import Source
from emorec.io.corpus import Utterance
from emorec.systems.targets import Classes, Numbers

NAMES = ("-x", "calm", "sad")


def results(target, speakers=8, prefix="", shift=0):
    """A weak system and a better one, which cannot score the first clip."""
    rng = np.random.default_rng(0)
    clips = [
        Utterance(
            f"{prefix}{s}-{n}",
            Source("/call.wav", 9 * s + n, 9 * s + n + 1, channel=1),
            NAMES[(n + shift) % 3],
            f"s{s}",
            values=(("arousal", float(n)),),
        )
        for s, n in np.ndindex(speakers, 9)
    ]
    truth = target.truth(clips)
    truth = truth if target.numbers else np.eye(3)[truth]
    weak, good = (np.round(truth + size * rng.random(truth.shape), 3) for size in (4, 1.5))
    good[0] = np.nan
    return Results("", "", target, clips, [Scored("weak", "clip", weak), Scored("final", "clip", good)], ())


def written(folder, found, system):
    """The second system's rows are in reverse."""
    folder.mkdir()
    order = slice(None, None, -1 if system else 1)
    final = Scored("final", "clip", found.systems[system].posteriors[order])
    write_tables(Results("", "", found.target, found.utterances[order], [final], ()), folder)
    return str(folder)


@pytest.mark.parametrize("target", [Classes(NAMES), Numbers(("arousal",))])
def test_two_runs_differ_as_two_systems_of_one_run_do(target, tmp_path, capsys):
    found, renamed = results(target), results(target, prefix="other")
    main(
        ["compare", written(tmp_path / "a", found, 0), written(tmp_path / "b", renamed, 1), "--format", "CSV"]
    )
    first, second = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert (first["run"], second["run"], second["baseline"]) == ("a", "b", "a")
    shown = [float(second[key]) for key in (f"{target.lead}_difference", "low", "high")]
    assert shown == pytest.approx(found.difference("final", "weak"), abs=1e-3)
    assert shown[0] > 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"speakers": 7}, "72 and 63, with 63 in common"), ({"shift": 1}, "different labels")],
)
def test_runs_on_other_clips_or_labels_are_refused(change, cause, tmp_path, capsys):
    runs = [written(tmp_path / n, results(Classes(NAMES), **c), 0) for n, c in (("a", {}), ("b", change))]
    with pytest.raises(SystemExit) as refusal:
        main(["compare", *runs])
    assert cause in f"{refusal.value}{capsys.readouterr().err}"


@pytest.mark.parametrize(
    ("style", "text"),
    [
        ("markdown", r"| =a_b\|\\input{x}% |"),
        ("latex", r"=a\_b\textbar{}\textbackslash{}input\{x\}\% & "),
        ("csv", "\n'=a_b|"),
    ],
)
def test_a_runs_name_stays_text(style, text, tmp_path, capsys):
    runs = [
        written(tmp_path / name, results(Classes(NAMES)), n)
        for n, name in enumerate([r"=a_b|\input{x}%", "b"])
    ]
    main(["compare", *runs, "--format", style])
    assert text in capsys.readouterr().out
