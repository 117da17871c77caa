"""The conformer of w2v-BERT 2.0: its input, weights and graph."""

from typing import Any

import numpy as np

from emorec.errors import EmorecError
from emorec.features import spectrum
from emorec.features.fourier import band_energies, fft_size
from emorec.features.mfcc import log_energy
from emorec.features.onnx_graph import RUNTIME, Graph

RATE, HOP, WINDOW, BANDS = 16000, 160, 400, 80
STACKED_FRAMES = 2
SUPPORTED = {"position_embeddings_type": "relative_key", "hidden_act": "swish"}


def network_input(samples: np.ndarray, config: dict[str, Any]) -> np.ndarray:
    """(frames, 160) float32: pairs of Kaldi's filter bank frames, each band standardised over the clip."""
    banks = spectrum.mel_banks(RATE, fft_size(WINDOW), BANDS, 20, RATE / 2)
    bands = log_energy(band_energies(samples, HOP, spectrum.window("povey", WINDOW), 0.97, banks)[0])
    bands = (bands - bands.mean(axis=0)) / np.sqrt(bands.var(axis=0, ddof=1) + 1e-7)
    return bands[: len(bands) - len(bands) % STACKED_FRAMES].reshape(-1, STACKED_FRAMES * BANDS)


def weight_shapes(config: dict[str, Any], depth: int) -> dict[str, list[int]]:
    """Every tensor that the first `depth` blocks need."""
    for key, value in SUPPORTED.items():
        if config[key] != value:
            raise EmorecError(f"the encoder's {key} is {config[key]}, and only {value} is supported")
    width, inner, stacked = config["hidden_size"], config["intermediate_size"], STACKED_FRAMES * BANDS
    norms = ("ffn1_", "self_attn_", "conv_module.", "conv_module.depthwise_", "ffn2_", "final_")
    biased = {f"{place}layer_norm": [width] for place in norms}
    biased |= {f"self_attn.linear_{part}": [width, width] for part in ("q", "k", "v", "out")}
    for half in ("ffn1", "ffn2"):
        biased |= {f"{half}.intermediate_dense": [inner, width], f"{half}.output_dense": [width, inner]}
    distances = config["left_max_position_embeddings"] + config["right_max_position_embeddings"] + 1
    plain = {
        "self_attn.distance_embedding": [distances, width // config["num_attention_heads"]],
        "conv_module.pointwise_conv1": [2 * width, width, 1],
        "conv_module.depthwise_conv": [width, 1, config["conv_depthwise_kernel_size"]],
        "conv_module.pointwise_conv2": [width, width, 1],
    }
    biased, plain = (
        {f"layers.{index}.{name}": shape for index in range(depth) for name, shape in block.items()}
        for block in (biased, plain)
    )
    biased |= {"feature_projection.layer_norm": [stacked], "feature_projection.projection": [width, stacked]}
    shapes = {f"{name}.weight": shape for name, shape in (biased | plain).items()}
    return shapes | {f"{name}.bias": shape[:1] for name, shape in biased.items()}


def build(graph: Graph, config: dict[str, Any], depth: int) -> None:
    x = graph.norm("input", "feature_projection.layer_norm")
    x = graph.add("MatMul", x, graph.weight("feature_projection.projection.weight").T)
    x = graph.layer(graph.biased(x, "feature_projection.projection"))
    distances = _distances(graph, config)
    for index in range(depth):
        block = f"layers.{index}"
        x = graph.add("Add", x, _half_step(graph, x, f"{block}.ffn1"))
        x = graph.add("Add", x, _attention(graph, x, f"{block}.self_attn", config, distances))
        x = graph.add("Add", x, _convolution(graph, x, f"{block}.conv_module"))
        x = graph.add("Add", x, _half_step(graph, x, f"{block}.ffn2"))
        x = graph.layer(graph.norm(x, f"{block}.final_layer_norm"))


def _half_step(graph: Graph, x: str, name: str) -> str:
    y = _swish(graph, *graph.dense(graph.norm(x, f"{name}_layer_norm"), f"{name}.intermediate_dense"))
    return graph.add("Mul", *graph.dense(y, f"{name}.output_dense"), np.array(0.5, np.float32))


def _distances(graph: Graph, config: dict[str, Any]) -> str:
    """(1, heads, T, T): the row of the distance embedding for each query and key."""
    back, ahead = config["left_max_position_embeddings"], config["right_max_position_embeddings"]
    frames = graph.add("Shape", "input", start=1, end=2)
    times = graph.add("Range", np.array(0), graph.add("Squeeze", frames), np.array(1))
    gaps = graph.add("Sub", times, graph.add("Unsqueeze", times, np.array([1])))
    rows = graph.add("Add", graph.add("Clip", gaps, np.array(-back), np.array(ahead)), np.array(back))
    return graph.add("Expand", rows, np.array([1, config["num_attention_heads"], 1, 1]))


def _attention(graph: Graph, x: str, name: str, config: dict[str, Any], distances: str) -> str:
    heads, embedding = config["num_attention_heads"], graph.weight(f"{name}.distance_embedding.weight")
    size = embedding.shape[1]
    q, k, v = graph.dense(graph.norm(x, f"{name}_layer_norm"), *(f"{name}.linear_{part}" for part in "qkv"))
    # Each query meets the few embeddings once, not once for each key.
    by_head = graph.add(
        "Transpose", graph.add("Reshape", q, np.array([1, -1, heads, size])), perm=[0, 2, 1, 3]
    )
    bias = graph.add(
        "GatherElements", graph.add("MatMul", by_head, embedding.T / size**0.5), distances, axis=3
    )
    y = graph.add("MultiHeadAttention", q, k, v, "", "", bias, domain=RUNTIME, num_heads=heads)
    return graph.dense(y, f"{name}.linear_out")[0]


def _convolution(graph: Graph, x: str, name: str) -> str:
    halves = np.split(graph.weight(f"{name}.pointwise_conv1.weight")[..., 0], 2)
    values, gates = graph.products(graph.norm(x, f"{name}.layer_norm"), *halves)
    y = graph.add("Transpose", graph.add("Mul", values, graph.add("Sigmoid", gates)), perm=[0, 2, 1])
    # As an image of one row, since the runtime's fast depthwise kernel is for images. It looks only back.
    taps, row = graph.weight(f"{name}.depthwise_conv.weight")[:, :, None], np.array([2])
    y = graph.add(
        "Conv", graph.add("Unsqueeze", y, row), taps, group=len(taps), pads=[0, taps.shape[3] - 1, 0, 0]
    )
    y = graph.add("Transpose", graph.add("Squeeze", y, row), perm=[0, 2, 1])
    y = _swish(graph, graph.norm(y, f"{name}.depthwise_layer_norm"))
    return graph.dense(y, f"{name}.pointwise_conv2", bias=False)[0]


def _swish(graph: Graph, x: str) -> str:
    return graph.add("QuickGelu", x, alpha=1.0, domain=RUNTIME)
