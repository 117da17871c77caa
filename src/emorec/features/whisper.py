"""Whisper's encoder: its input, weights and graph. The stock model insists on 30 s; we take any length."""

import functools
from typing import Any

import numpy as np

from emorec.features.onnx_graph import RUNTIME, Graph

HOP = 160
WINDOW = 400
RANGE_IN_DECADES = 8.0


def network_input(samples: np.ndarray, config: dict[str, Any]) -> np.ndarray:
    """The (bands, frames) float32 log mel spectrogram, scaled as in Whisper's training."""
    bands = config["num_mel_bins"]
    padded = np.pad(samples, WINDOW // 2, mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::HOP][:-1]
    spectra = np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1].astype(np.float32))
    decades = np.log10(np.maximum(slaney_banks(bands) @ (spectra.real**2 + spectra.imag**2).T, 1e-10))
    return ((np.maximum(decades, decades.max() - RANGE_IN_DECADES) + 4) / 4).astype(np.float32)


def weight_shapes(config: dict[str, Any], depth: int) -> dict[str, list[int]]:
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


def build(graph: Graph, config: dict[str, Any], depth: int) -> None:
    weight, x = graph.weight, "input"
    for name, stride in (("conv1", 1), ("conv2", 2)):
        x = graph.add(
            "Conv", x, weight(f"{name}.weight"), weight(f"{name}.bias"), strides=[stride], pads=[1, 1]
        )
        x = graph.add("Gelu", x, domain=RUNTIME)
    frames = graph.add("Shape", x, start=2)
    positions = graph.add("Slice", weight("embed_positions.weight"), np.array([0]), frames)
    x = graph.layer(graph.add("Add", graph.add("Transpose", x, perm=[0, 2, 1]), positions))
    for index in range(depth):
        block = f"layers.{index}"
        y = graph.norm(x, f"{block}.self_attn_layer_norm")
        names = [f"{block}.self_attn.{part}_proj" for part in "qkv"]
        q, k, v = graph.dense(y, *names, bias=False)
        q, v = graph.biased(q, names[0]), graph.biased(v, names[2])
        y = graph.add(
            "MultiHeadAttention", q, k, v, domain=RUNTIME, num_heads=config["encoder_attention_heads"]
        )
        x = graph.add("Add", x, *graph.dense(y, f"{block}.self_attn.out_proj"))
        y = graph.add(
            "Gelu", *graph.dense(graph.norm(x, f"{block}.final_layer_norm"), f"{block}.fc1"), domain=RUNTIME
        )
        x = graph.layer(graph.add("Add", x, *graph.dense(y, f"{block}.fc2")))


@functools.cache
def slaney_banks(bands: int) -> np.ndarray:
    """(bands, 201) triangles of equal area up to 8 kHz, spaced evenly to 1 kHz and in ratio above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    hertz = np.linspace(0, 8000, WINDOW // 2 + 1)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(hertz, c, [0, 2 / (c[2] - c[0]), 0]) for c in corners], np.float32)
