"""Whisper's encoder on ONNX Runtime. Its graph is built from the makers' weights once, and then cached."""

import hashlib
import logging
import os
from pathlib import Path

import numpy as np

from emorec.errors import EmorecError
from emorec.features.checkpoint import require_weights
from emorec.features.pretrained import DIGEST_PREFIX, WEIGHTS, Pretrained
from emorec.features.whisper import log_mel, weight_shapes
from emorec.features.whisper_graph import write_graph
from emorec.io.atomic import write_text

GRAPH_VERSION = 1  # Raise it when `write_graph` changes, so that no older graph is used.
GRAPH, CHECKSUM = "graph.onnx", "checksum"

log = logging.getLogger(__name__)


class Whisper:
    """The first `depth` blocks. If `checksum` is given, the weights must have it."""

    def __init__(self, pretrained: Pretrained, depth: int, quantised: bool, checksum: str = "") -> None:
        import onnxruntime

        folder, _ = prepared(pretrained, depth, quantised, checksum)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        threads = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
        options.log_severity_level = 4  # Its errors are raised too.
        options.enable_mem_pattern = False  # It would plan anew for each length of clip, and keep every plan.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Without VNNI, unsigned times signed bytes overflow 16 bits. This makes both unsigned there.
        options.add_session_config_entry("session.x64quantprecision", "1")
        try:
            self.session = onnxruntime.InferenceSession(folder / GRAPH, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors have no narrower class in common.
            raise EmorecError(f"{folder}: cannot load the encoder. Delete that folder.\n{error}") from error
        self.bands = pretrained.config["num_mel_bins"]

    def layers(self, samples: np.ndarray) -> list[np.ndarray]:
        """(frames, width) float32 at the input of the first block, and then after every block."""
        return [x[0] for x in self.session.run(None, {"mel": log_mel(samples, self.bands)[None]})]


def prepared(pretrained: Pretrained, depth: int, quantised: bool, checksum: str) -> tuple[Path, str]:
    """The graph's folder and its weights' checksum, whose file is written last and so marks it whole."""
    folder = pretrained.cache / f"{depth}-blocks-{'int8' if quantised else 'float32'}-v{GRAPH_VERSION}"
    if not (folder / CHECKSUM).is_file():
        from filelock import FileLock

        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):  # A second job waits, and then finds the work done.
            if not (folder / CHECKSUM).is_file():
                _build(pretrained, depth, quantised, checksum, folder)
    found = (folder / CHECKSUM).read_text()
    _require(found, checksum, folder, "Delete that folder, or correct --checksum.")
    return folder, found


def _build(pretrained: Pretrained, depth: int, quantised: bool, checksum: str, folder: Path) -> None:
    log.info("preparing the encoder %s in %s; this is done once", pretrained.model, pretrained.cache)
    origin = pretrained.folder or Path(pretrained.model)
    shapes = weight_shapes(pretrained.config, depth)
    tensors = {key.partition("encoder.")[2]: tensor for key, tensor in pretrained.tensors().items()}
    misshapen = [name for name in shapes if name in tensors and tensors[name].shape != shapes[name]]
    require_weights(origin / WEIGHTS, shapes.keys() - tensors, misshapen)

    download = folder / "download"
    read = pretrained.reader([tensors[name].span for name in shapes], download)
    digest = hashlib.sha256(pretrained.config_bytes)
    for name in sorted(shapes):
        digest.update(read(tensors[name].span))
    found = DIGEST_PREFIX + digest.hexdigest()
    if checksum and found != checksum:
        download.unlink(missing_ok=True)  # Or every later run would resume a damaged file.
    _require(found, checksum, origin, "They are damaged, or --checksum is for another model or depth.")

    def weight(name: str) -> np.ndarray:
        return tensors[name].decoded(read(tensors[name].span))

    write_graph(folder / GRAPH, pretrained.config, weight, depth, quantised)
    write_text(folder / CHECKSUM, found)
    download.unlink(missing_ok=True)


def _require(found: str, checksum: str, origin: Path, advice: str) -> None:
    if checksum and found != checksum:
        raise EmorecError(f"{origin}: the encoder's weights are {found}, and should be {checksum}. {advice}")
