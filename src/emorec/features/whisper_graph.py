"""The first blocks of Whisper's encoder as an ONNX graph, from a log mel spectrogram to each layer."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

RUNTIME = "com.microsoft"  # ONNX Runtime's own operators.
ROTATED_UNITS = 64  # More would round a little better, and run slower.
PAGE_BYTES = 4096
TINY = np.float32(1e-20)


def write_graph(
    path: Path, config: dict[str, Any], weight: Callable[[str], np.ndarray], depth: int, quantised: bool
) -> None:
    """The weights go into a file beside `path` as they are made, so that few are in memory at once."""
    block = math.gcd(ROTATED_UNITS, config["d_model"], config["encoder_ffn_dim"])
    with path.with_suffix(".weights").open("wb") as stream:
        model = _whisper(_Graph(weight, quantised, block, stream), config, depth)
    path.write_bytes(model.SerializeToString())


def _whisper(graph: "_Graph", config: dict[str, Any], depth: int) -> Any:
    """Takes `mel`, (1, bands, 2T). Gives `layer0` to `layer<depth>`, each (1, T, width)."""
    from onnx import TensorProto, helper

    weight, x = graph.weight, "mel"
    for name, stride in (("conv1", 1), ("conv2", 2)):
        x = graph.add(
            "Conv", x, weight(f"{name}.weight"), weight(f"{name}.bias"), strides=[stride], pads=[1, 1]
        )
        x = graph.add("Gelu", x, domain=RUNTIME)
    frames = graph.add("Shape", x, start=2)
    positions = graph.add("Slice", weight("embed_positions.weight"), np.array([0]), frames)
    x = graph.add("Add", graph.add("Transpose", x, perm=[0, 2, 1]), positions, output="layer0")
    for index in range(depth):
        block = f"layers.{index}"
        y = graph.norm(x, f"{block}.self_attn_layer_norm")
        q, k, v = graph.dense(y, *(f"{block}.self_attn.{part}_proj" for part in "qkv"))
        y = graph.add(
            "MultiHeadAttention", q, k, v, domain=RUNTIME, num_heads=config["encoder_attention_heads"]
        )
        x = graph.add("Add", x, *graph.dense(y, f"{block}.self_attn.out_proj"))
        y = graph.add(
            "Gelu", *graph.dense(graph.norm(x, f"{block}.final_layer_norm"), f"{block}.fc1"), domain=RUNTIME
        )
        x = graph.add("Add", x, *graph.dense(y, f"{block}.fc2"), output=f"layer{index + 1}")

    def floats(name: str, *shape: int | str) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    inputs = [floats("mel", 1, config["num_mel_bins"], "columns")]
    outputs = [floats(f"layer{index}", 1, "frames", config["d_model"]) for index in range(depth + 1)]
    return helper.make_model(
        helper.make_graph(graph.nodes, "whisper", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)],
        ir_version=8,
    )


class _Graph:
    def __init__(
        self, weight: Callable[[str], np.ndarray], quantised: bool, block: int, stream: BinaryIO
    ) -> None:
        from scipy.linalg import hadamard

        self.weight, self.quantised, self.block, self.stream = weight, quantised, block, stream
        self.rotation = (hadamard(block) / np.sqrt(block)).astype(np.float32)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: str | np.ndarray, output: str = "", **attributes: Any) -> str:
        """Appends a node, and names its output."""
        from onnx import helper

        output = output or f"x{len(self.nodes)}"
        names = [x if isinstance(x, str) else f"{output}_{place}" for place, x in enumerate(inputs)]
        self.constants += [self._constant(x, n) for x, n in zip(inputs, names) if not isinstance(x, str)]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def dense(self, x: str, *names: str) -> list[str]:
        """The named linear layers, which share the input `x`."""
        if self.quantised:
            x, peaks = self._evened(x, self.weight(f"{names[0]}.weight").shape[1])
        outputs = []
        for name in names:
            matrix = self.weight(f"{name}.weight")
            if self.quantised:
                matrix = (matrix.reshape(-1, self.block) @ self.rotation).reshape(matrix.shape)
                steps = np.maximum(np.abs(matrix).max(axis=1) / 127, TINY)
                integers = np.rint(matrix.T / steps).astype(np.int8)
                y = self.add(
                    "Mul", self.add("DynamicQuantizeMatMul", x, integers, steps, domain=RUNTIME), peaks
                )
            else:
                y = self.add("MatMul", x, matrix.T)
            outputs.append(y if name.endswith("k_proj") else self.add("Add", y, self.weight(f"{name}.bias")))
        return outputs

    def norm(self, x: str, name: str) -> str:
        return self.add("LayerNormalization", x, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"))

    def _constant(self, array: np.ndarray, name: str) -> Any:
        from onnx import TensorProto, numpy_helper

        tensor = numpy_helper.from_array(array, name)
        if array.nbytes > PAGE_BYTES:
            self.stream.write(bytes(-self.stream.tell() % PAGE_BYTES))  # So that it can be mapped.
            place = {
                "location": Path(self.stream.name).name,
                "offset": self.stream.tell(),
                "length": array.nbytes,
            }
            self.stream.write(tensor.raw_data)
            tensor = TensorProto(
                name=name, data_type=tensor.data_type, dims=array.shape, data_location="EXTERNAL"
            )
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
        return tensor

    def _evened(self, x: str, width: int) -> tuple[str, str]:
        """`x` made fit for one 8-bit scale, and the peak that each frame was divided by.

        A few units and a few frames are far larger than the rest, which would round to nothing. A rotation
        spreads those units over their neighbours; the weights are rotated too, so the product is the same.
        """
        x = self.add("MatMul", self.add("Reshape", x, np.array([-1, self.block])), self.rotation)
        x = self.add("Reshape", x, np.array([1, -1, width]))
        peaks = self.add("Max", self.add("ReduceMax", self.add("Abs", x), axes=[2]), np.array(TINY))
        return self.add("Div", x, peaks), peaks
