"""Encoders on ONNX Runtime. A graph is built from the makers' weights once, and then cached."""

import hashlib
import logging
import os
import re
from pathlib import Path

import numpy as np

from emorec.errors import EmorecError
from emorec.features import conformer, whisper
from emorec.features.checkpoint import require_weights
from emorec.features.onnx_graph import Graph, probe_graph, probe_is_exact
from emorec.features.pretrained import DIGEST_PREFIX, WEIGHTS, Pretrained
from emorec.io.atomic import write_text

# By `model_type`. Each has `network_input`, `weight_shapes` and `build`.
ARCHITECTURES = {"whisper": whisper, "wav2vec2-bert": conformer}
GRAPH_VERSION = 2  # Raise it when a graph changes, so that no older graph is used.
PREFIX = re.compile(r"^(model\.|wav2vec2_bert\.)?(encoder\.)?")  # Of a checkpoint's names.
GRAPH, PROBE, CHECKSUM = "graph.onnx", "probe.onnx", "checksum"

log = logging.getLogger(__name__)


class OnnxEncoder:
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

        def session(name: str) -> onnxruntime.InferenceSession:
            return onnxruntime.InferenceSession(folder / name, options, ["CPUExecutionProvider"])

        try:
            # Without VNNI, unsigned times signed bytes overflow 16 bits. Unsigned weights give the right
            # integers everywhere, but at half the speed, so they are used only where the probe needs them.
            if quantised and not probe_is_exact(session(PROBE)):
                options.add_session_config_entry("session.x64quantprecision", "1")
            self.session = session(GRAPH)
        except Exception as error:  # Its errors have no narrower class in common.
            raise EmorecError(f"{folder}: cannot load the encoder. Delete that folder.\n{error}") from error
        self.config = pretrained.config

    def layers(self, samples: np.ndarray) -> list[np.ndarray]:
        """(frames, width) float32 at the input of the first block, and then after every block."""
        heard = ARCHITECTURES[self.config["model_type"]].network_input(samples, self.config)
        return [x[0] for x in self.session.run(None, {"input": heard[None]})]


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
    architecture = ARCHITECTURES[pretrained.config["model_type"]]
    shapes = architecture.weight_shapes(pretrained.config, depth)
    tensors = {PREFIX.sub("", key): tensor for key, tensor in pretrained.tensors().items()}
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

    with (folder / GRAPH).with_suffix(".weights").open("wb") as stream:
        graph = Graph(weight, quantised, stream)
        architecture.build(graph, pretrained.config, depth)
    (folder / GRAPH).write_bytes(graph.serialised())
    (folder / PROBE).write_bytes(probe_graph())
    write_text(folder / CHECKSUM, found)
    download.unlink(missing_ok=True)


def _require(found: str, checksum: str, origin: Path, advice: str) -> None:
    if checksum and found != checksum:
        raise EmorecError(f"{origin}: the encoder's weights are {found}, and should be {checksum}. {advice}")
