"""Whisper's encoder on a clip's own length, straight from its safetensors file.

The stock model insists on 30 seconds of input and loads the decoder too.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from emorec.features.checkpoint import require_weights

HOP = 160
WINDOW = 400
RANGE_IN_DECADES = 8.0
USUAL_FRAMES = 128
ROW_MULTIPLE = 16  # The processor's matrix routines are compiled anew for each shape they meet.


class Whisper:
    """The first `depth` blocks. Tensors are torch's, which is imported only when it is needed."""

    def __init__(self, config: dict[str, Any], weights: Path, depth: int, device: str, dtype: Any) -> None:
        import torch
        from safetensors import safe_open

        self.heads, self.depth = config["encoder_attention_heads"], depth
        self.dtype = dtype
        self.weights = {}
        with safe_open(weights, "pt") as file:
            keys = {key.partition("encoder.")[2]: key for key in file.keys()}  # noqa: SIM118 (not a dict)
            shapes = _weight_shapes(config, depth)
            found = {name: file.get_slice(keys[name]).get_shape() for name in shapes if name in keys}
            require_weights(weights, shapes.keys() - keys, [n for n in found if found[n] != shapes[n]])
            for name in shapes:
                kind = torch.float32 if "layer_norm" in name or "embed_positions" in name else dtype
                self.weights[name] = file.get_tensor(keys[name]).to(device, kind)
        # Laid out once for the processor's bfloat16 units, which would otherwise redo it for every clip.
        self.packed = device == "cpu" and dtype == torch.bfloat16
        for name, weight in self.weights.items():
            if self.packed and name.startswith("layers.") and weight.ndim == 2:
                self.weights[name] = torch.ops.mkldnn._reorder_linear_weight(weight, USUAL_FRAMES)
        self.banks = torch.from_numpy(slaney_banks(config["num_mel_bins"])).to(device)

    def layers(self, samples: Any) -> Iterator[Any]:
        """(frames, width) float32 at the input of the first block, and then after every block."""
        from torch.nn.functional import conv1d, gelu, pad, scaled_dot_product_attention

        x = self.log_mel(samples).to(self.dtype)
        for name, stride in (("conv1", 1), ("conv2", 2)):
            x = gelu(conv1d(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"], stride, 1))
        frames = x.shape[1]
        x = x.T + self.weights["embed_positions.weight"][:frames]
        yield x
        x = pad(x, (0, 0, 0, -frames % ROW_MULTIPLE)).contiguous()
        for block in (f"layers.{index}" for index in range(self.depth)):
            y = self._norm(x, f"{block}.self_attn_layer_norm")
            q, k, v = (
                self._linear(y, f"{block}.self_attn.{part}_proj")
                .view(1, len(x), self.heads, -1)
                .transpose(1, 2)
                for part in "qkv"
            )
            y = scaled_dot_product_attention(q, k[:, :, :frames], v[:, :, :frames])
            x = x + self._linear(y.transpose(1, 2).reshape(x.shape), f"{block}.self_attn.out_proj")
            y = gelu(self._linear(self._norm(x, f"{block}.final_layer_norm"), f"{block}.fc1"))
            x = x + self._linear(y, f"{block}.fc2")
            yield x[:frames]

    def log_mel(self, samples: Any) -> Any:
        """(bands, frames), scaled as in Whisper's training."""
        import torch

        taper = torch.hann_window(WINDOW, device=samples.device)
        spectra = torch.stft(samples, WINDOW, HOP, window=taper, return_complex=True)[:, :-1]
        decades = (self.banks @ (spectra.real**2 + spectra.imag**2)).clamp(min=1e-10).log10()
        return (decades.maximum(decades.max() - RANGE_IN_DECADES) + 4) / 4

    def _linear(self, x: Any, name: str) -> Any:
        import torch

        weight, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        if self.packed:
            return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
        return torch.nn.functional.linear(x, weight, bias)

    def _norm(self, x: Any, name: str) -> Any:
        from torch.nn.functional import layer_norm

        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return layer_norm(x, gain.shape, gain, bias).to(self.dtype)


def _weight_shapes(config: dict[str, Any], depth: int) -> dict[str, list[int]]:
    """Every tensor that the first `depth` blocks need."""
    width, inner = config["d_model"], config["encoder_ffn_dim"]
    block = {f"self_attn.{part}_proj": [width, width] for part in ("q", "k", "v", "out")}
    block |= {"fc1": [inner, width], "fc2": [width, inner]}
    block |= {"self_attn_layer_norm": [width], "final_layer_norm": [width]}
    modules = {"conv1": [width, config["num_mel_bins"], 3], "conv2": [width, width, 3]}
    modules |= {f"layers.{index}.{name}": shape for index in range(depth) for name, shape in block.items()}
    shapes = {f"{name}.weight": shape for name, shape in modules.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in modules.items() if not name.endswith("k_proj")}
    return shapes | {"embed_positions.weight": [config["max_source_positions"], width]}


def slaney_banks(bands: int) -> np.ndarray:
    """(bands, 201) triangles of equal area up to 8 kHz, spaced evenly to 1 kHz and in ratio above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    hertz = np.linspace(0, 8000, WINDOW // 2 + 1)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(hertz, c, [0, 2 / (c[2] - c[0]), 0]) for c in corners], np.float32)
