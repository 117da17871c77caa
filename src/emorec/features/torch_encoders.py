"""Encoders through transformers, for what needs the `neural` extra: the wav2vec family, and a GPU."""

import importlib.util
from pathlib import Path
from typing import Any

import numpy as np

from emorec.errors import EmorecError
from emorec.features import conformer, whisper
from emorec.features.checkpoint import require_weights
from emorec.features.pretrained import WEIGHTS, Pretrained


class TorchEncoder:
    """The first `depth` blocks, on `device` or else on a GPU if there is one."""

    def __init__(self, pretrained: Pretrained, depth: int, device: str) -> None:
        if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
            raise EmorecError(
                f"the encoder {pretrained.model} needs the neural extra to run on {device or 'torch'}: "
                'run pip install ".[neural]" in a clone of emorec'
            )
        import torch
        from safetensors import SafetensorError
        from transformers import AutoModel

        folder = pretrained.whole()
        self.config = pretrained.config
        self.depth, self.device = depth, device or ("cuda" if torch.cuda.is_available() else "cpu")
        try:
            network, report = AutoModel.from_pretrained(
                folder,
                use_safetensors=True,
                trust_remote_code=False,
                ignore_mismatched_sizes=True,  # So that the report names them.
                output_loading_info=True,
            )
            self.is_whisper = network.config.model_type == "whisper"
            self.network = (
                (network.encoder if self.is_whisper else network).to(self.device, torch.float32).eval()
            )
        except (SafetensorError, RuntimeError, AssertionError) as error:  # The last two: no such device.
            raise EmorecError(f"{pretrained.model}: cannot load it on {self.device}: {error}") from error
        missing = set(report["missing_keys"]) - {"masked_spec_embed"}  # Only training uses that one.
        misshapen = [key if isinstance(key, str) else key[0] for key in report["mismatched_keys"]]
        require_weights(Path(folder, WEIGHTS), missing, misshapen)

    def layers(self, samples: np.ndarray) -> list[np.ndarray]:
        """(frames, width) float32 at the input of the first block, and then after every block."""
        import torch

        with torch.inference_mode():
            states = self._whisper(samples) if self.is_whisper else self._wav2vec(samples)
            return [x[0].cpu().numpy() for x in states[: self.depth + 1]]

    def _wav2vec(self, samples: np.ndarray) -> Any:
        import torch

        if self.config["model_type"] == "wav2vec2-bert":
            heard = conformer.network_input(samples, self.config)
        else:
            heard = (samples - samples.mean()) / (samples.std(ddof=1) + np.float32(1e-7))
        x = torch.tensor(heard[None], device=self.device)
        return self.network(x, output_hidden_states=True).hidden_states

    def _whisper(self, samples: np.ndarray) -> Any:
        """The stock blocks, without the stock demand for 30 s."""
        import torch
        from torch.nn.functional import gelu

        x = torch.tensor(whisper.network_input(samples, self.config)[None], device=self.device)
        x = gelu(self.network.conv2(gelu(self.network.conv1(x)))).mT
        states = [x + self.network.embed_positions.weight[: x.shape[1]]]
        for block in self.network.layers[: self.depth]:
            states.append(block(states[-1], None))
        return states
