"""The inner computations, in a warm process, on all of RAVDESS or EmoDB."""

import os
import subprocess
import tracemalloc
import warnings
from collections.abc import Iterator
from pathlib import Path

import librosa
import numpy as np
import opensmile
import parselmouth
from sklearn.mixture import GaussianMixture

import corpora
from emorec.config.options import read_feature_set
from emorec.data.gmm_files import write_gmm
from emorec.features.base import Speech
from emorec.features.formants import track_formants
from emorec.features.front_end import prepare
from emorec.features.pitch import track_pitch
from emorec.features.turn_level import TurnLevel
from emorec.io.archives import write_archive
from emorec.io.audio import Source, read_audio
from emorec.models.gmm import Gmm, accumulate, estimate, split
from harness import COMPARISON, call, command, compared, kaldi, least, peer_python, peer_script

COLUMNS = COMPARISON


def rows(scratch: Path) -> Iterator[list[str]]:
    clips = corpora.perturbed(corpora.ravdess(), scratch / "wav", 1440)
    yield from mfcc(clips, scratch)
    yield from em_pass(clips, scratch)
    yield from contours()


def mfcc(clips: list[corpora.Clip], scratch: Path) -> Iterator[list[str]]:
    feature_set, scp = read_feature_set("mfcc_kaldi"), corpora.write_scp(scratch / "wav.scp", clips)

    def samples() -> Iterator[np.ndarray]:
        return (read_audio(Source(str(clip[0])))[0][:, 0] for clip in clips)

    options = {"sr": 16000, "n_mfcc": 13, "n_mels": 23, "n_fft": 512, "win_length": 400, "hop_length": 160}
    ours, by_kaldi, by_librosa = least(
        5,
        lambda: call(lambda: [feature_set.extract(Speech(x, 16000)) for x in samples()]),
        lambda: command(kaldi("compute-mfcc-feats"), "--dither=0", f"scp:{scp}", f"ark:{os.devnull}").cpu,
        lambda: call(lambda: [librosa.feature.mfcc(y=x, **options) for x in samples()]),
    )
    yield compared("MFCCs of RAVDESS, from WAV files", ours, "Kaldi", by_kaldi)
    yield compared("", ours, "librosa", by_librosa)


def em_pass(clips: list[corpora.Clip], scratch: Path) -> Iterator[list[str]]:
    feature_set = read_feature_set("mfcc_dd")
    by_clip = [feature_set.extract(Speech(*corpora.read_mono(clip[0]))) for clip in clips]
    write_archive(scratch / "frames.ark", ((f"u{n}", x) for n, x in enumerate(by_clip)))
    frames, gmm = np.vstack(by_clip), Gmm.standard(39)
    for size in 2 ** np.arange(10):
        gmm = split(gmm, size, len(frames))
        for _ in range(4):
            gmm = estimate(gmm, accumulate(gmm, frames[::3]))
        if size in (64, 512):
            yield from _one_size(gmm, frames, scratch)


def _one_size(gmm: Gmm, frames: np.ndarray, scratch: Path) -> Iterator[list[str]]:
    size = len(gmm.weights)
    write_gmm(scratch / "gmm", gmm)
    np.savez(scratch / "em.npz", frames=frames, weights=gmm.weights, means=gmm.means, variances=gmm.variances)
    warnings.filterwarnings("ignore", ".*converge")
    theirs = GaussianMixture(size, covariance_type="diag", init_params="random_from_data", max_iter=1)
    theirs.fit(frames[::100])
    theirs.weights_, theirs.means_ = gmm.weights.astype("f4"), gmm.means.astype("f4")
    theirs.precisions_cholesky_ = gmm.variances.astype("f4") ** -0.5
    start = vars(theirs).copy()

    def scikit_learn() -> None:  # Its own two steps, since `fit` would add a second E step.
        vars(theirs).update(start)
        theirs._m_step(frames, theirs._e_step(frames)[1])

    inputs = [scratch / "gmm", f"ark:{scratch / 'frames.ark'}", os.devnull]
    ours, by_kaldi, by_scikit_learn = least(
        3,
        lambda: call(lambda: estimate(gmm, accumulate(gmm, frames))),
        lambda: command(kaldi("gmm-global-acc-stats"), *inputs).cpu,
        lambda: call(scikit_learn),
    )
    by_bob = float(subprocess.check_output([peer_python("bob"), peer_script("bob_em"), scratch / "em.npz"]))
    peaks = []
    for part in (frames[: len(frames) // 10], frames):
        tracemalloc.start()
        accumulate(gmm, part)
        peaks.append(tracemalloc.get_traced_memory()[1] / 2**20)
        tracemalloc.stop()
    job = (
        f"EM pass, {len(frames):,} × 39, {size} components ({peaks[1]:.1f} MB; {peaks[0]:.1f} MB for a tenth)"
    )
    yield compared(job, ours, "Kaldi", by_kaldi)
    yield compared("", ours, "scikit-learn", by_scikit_learn)
    yield compared("", ours, "bob.learn.em", by_bob)


def contours() -> Iterator[list[str]]:
    signals = [corpora.read_mono(clip[0])[0] for clip in corpora.emodb()[::4]]
    sounds = [parselmouth.Sound(x, 16000) for x in signals]

    def ours(analysis):
        return lambda: call(lambda: [analysis(prepare(x, 16000)) for x in signals])

    def smile(name):
        extractor = opensmile.Smile(opensmile.FeatureSet[name], opensmile.FeatureLevel.Functionals)
        return lambda: call(lambda: [extractor.process_signal(x, 16000) for x in signals])

    mine, praat = least(2, ours(track_pitch), lambda: call(lambda: [s.to_pitch(0.01) for s in sounds]))
    yield compared("Pitch, a quarter of EmoDB", mine, "Praat", praat)
    mine, praat = least(
        2, ours(track_formants), lambda: call(lambda: [s.to_formant_burg(0.01) for s in sounds])
    )
    yield compared("Formants, the same", mine, "Praat", praat)
    mine, emobase, compare = least(2, ours(TurnLevel().extract), smile("emobase"), smile("ComParE_2016"))
    yield compared("The 1,406 features, the same", mine, "openSMILE emobase", emobase)
    yield compared("", mine, "openSMILE ComParE", compare)
