"""Writing an encoder's blocks as an ONNX graph, in float32 or with its products in 8 bits."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

RUNTIME = "com.microsoft"  # ONNX Runtime's own operators.
ROTATED_UNITS = 64  # More would round a little better, and run slower.
PAGE_BYTES = 4096
PROBE_UNITS = 64
TINY = np.float32(1e-20)


class Graph:
    """Takes `input`, of three axes. Gives its layers, each (1, frames, width).

    The weights go into `stream` as they are made, so that few are in memory at once.
    """

    def __init__(self, weight: Callable[[str], np.ndarray], quantised: bool, stream: BinaryIO) -> None:
        self.weight, self.quantised, self.stream = weight, quantised, stream
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.layers: list[str] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """Appends a node, and names its output."""
        from onnx import helper

        output = f"x{len(self.nodes)}"
        names = [x if isinstance(x, str) else f"{output}_{place}" for place, x in enumerate(inputs)]
        self.constants += [self._constant(x, n) for x, n in zip(inputs, names) if not isinstance(x, str)]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def layer(self, x: str) -> str:
        """Makes `x` the next output."""
        self.layers.append(x)
        return x

    def dense(self, x: str, *names: str, bias: bool = True) -> list[str]:
        """The named linear layers, which share the input `x`."""
        matrices = [self.weight(f"{name}.weight") for name in names]
        products = self.products(x, *(matrix.reshape(len(matrix), -1) for matrix in matrices))
        return [self.biased(y, name) for y, name in zip(products, names)] if bias else products

    def products(self, x: str, *matrices: np.ndarray) -> list[str]:
        """`x` times the transpose of each."""
        if not self.quantised:
            return [self.add("MatMul", x, matrix.T) for matrix in matrices]
        from scipy.linalg import hadamard

        width = matrices[0].shape[1]
        block = int(np.gcd(ROTATED_UNITS, width))
        rotation = (hadamard(block) / np.sqrt(block)).astype(np.float32)
        x, peaks = self._evened(x, width, rotation)
        outputs = []
        for matrix in matrices:
            rotated = (matrix.reshape(-1, block) @ rotation).reshape(matrix.shape)
            steps = np.maximum(np.abs(rotated).max(axis=1) / 127, TINY)
            integers = np.rint(rotated.T / steps).astype(np.int8)
            y = self.add("DynamicQuantizeMatMul", x, integers, steps, domain=RUNTIME)
            outputs.append(self.add("Mul", y, peaks))
        return outputs

    def biased(self, x: str, name: str) -> str:
        return self.add("Add", x, self.weight(f"{name}.bias"))

    def norm(self, x: str, name: str) -> str:
        return self.add("LayerNormalization", x, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"))

    def serialised(self) -> bytes:
        from onnx import TensorProto, helper

        def floats(name: str) -> Any:
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, None])

        outputs = [floats(name) for name in self.layers]
        return helper.make_model(
            helper.make_graph(self.nodes, "encoder", [floats("input")], outputs, self.constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)],
            ir_version=8,
        ).SerializeToString()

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

    def _evened(self, x: str, width: int, rotation: np.ndarray) -> tuple[str, str]:
        """`x` made fit for one 8-bit scale, and the peak that each frame was divided by.

        A few units and a few frames are far larger than the rest, which would round to nothing. A rotation
        spreads those units over their neighbours; the weights are rotated too, so the product is the same.
        """
        x = self.add("MatMul", self.add("Reshape", x, np.array([-1, len(rotation)])), rotation)
        x = self.add("Reshape", x, np.array([1, -1, width]))
        peaks = self.add("Max", self.add("ReduceMax", self.add("Abs", x), axes=[2]), np.array(TINY))
        return self.add("Div", x, peaks), peaks


def probe_graph() -> bytes:
    """One 8-bit product with the largest weights, which shows whether this processor's sums overflow."""
    graph = Graph(lambda name: np.empty(0), True, io.BytesIO())
    weights = np.full((PROBE_UNITS, PROBE_UNITS), 127, np.int8)
    graph.layer(graph.add("DynamicQuantizeMatMul", "input", weights, np.array(1, np.float32), domain=RUNTIME))
    return graph.serialised()


def probe_is_exact(session: Any) -> bool:
    (sums,) = session.run(None, {"input": np.ones((1, PROBE_UNITS, PROBE_UNITS), np.float32)})
    return np.allclose(sums, 127 * PROBE_UNITS)
