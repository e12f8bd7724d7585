"""Surrogates as ONNX graphs, in float64."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcsi_fast._types import Floats
from gcsi_fast.surrogates.polynomial import Polynomial, recipes

FORMAT_VERSION = 1
_OPSET, _IR_VERSION = 17, 8


class _Graph:
    def __init__(self) -> None:
        import onnx  # Takes most of a second, which a site without a surrogate need not spend.

        self._onnx = onnx
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, operation: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Adds a node, whose inputs are other nodes' names or constants, and returns its name."""
        names = [entry if isinstance(entry, str) else self._constant(entry) for entry in inputs]
        output = f"{operation}_{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operation, names, [output], **attributes))
        return output

    def _constant(self, value: ArrayLike) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def columns(self, name: str, first: int, end: int) -> str:
        return self.add("Slice", name, [first], [end], [1])

    def finish(self, inputs: int, outputs: int, metadata: Mapping[str, str]) -> bytes:
        """The file's content. Its input is `x`, and its output, `y`, is the last node's."""
        helper, double = self._onnx.helper, self._onnx.TensorProto.DOUBLE
        self._nodes[-1].output[0] = "y"
        graph = helper.make_graph(
            self._nodes,
            "surrogate",
            [helper.make_tensor_value_info("x", double, ["n", inputs])],
            [helper.make_tensor_value_info("y", double, ["n", outputs])],
            self._constants,
        )
        model = helper.make_model(
            graph,
            producer_name="gcsi_fast",
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", _OPSET)],
        )
        helper.set_model_props(model, {"format_version": str(FORMAT_VERSION), **metadata})
        content: bytes = model.SerializeToString()
        return content


def _add_polynomial(graph: _Graph, x: str, polynomial: Polynomial) -> str:
    scaling = polynomial.scaling
    if scaling.log.any():
        x = graph.add("Where", scaling.log, graph.add("Log", x), x)
    scaled = graph.add("Div", graph.add("Sub", x, scaling.centre), scaling.half_width)
    blocks = [scaled]
    for below, inputs in recipes(len(scaling.log), polynomial.degree)[1:]:
        factors = [graph.add("Gather", blocks[-1], below, axis=1)]
        factors.append(graph.add("Gather", scaled, inputs, axis=1))
        blocks.append(graph.add("Mul", *factors))
    constant, slopes = polynomial.coefficients[0], polynomial.coefficients[1:]
    if polynomial.degree == 0:
        slopes = np.zeros((len(scaling.log), len(constant)))
    terms = graph.add("Concat", *blocks, axis=1)
    return graph.add("Add", graph.add("MatMul", terms, slopes), constant)


def polynomial_graph(polynomial: Polynomial) -> bytes:
    graph = _Graph()
    _add_polynomial(graph, "x", polynomial)
    return graph.finish(len(polynomial.scaling.log), polynomial.coefficients.shape[1], {})


def prediction_graph(amplitudes: Polynomial, modes: Floats, metadata: Mapping[str, str]) -> bytes:
    """From theta and the rates to predictions. `modes` is (amplitudes, rates + 1, outputs)."""
    thetas, rates, outputs = len(amplitudes.scaling.log), modes.shape[1] - 1, modes.shape[2]
    graph = _Graph()
    weights = _add_polynomial(graph, graph.columns("x", 0, thetas), amplitudes)
    offset = graph.add("MatMul", weights, modes[:, -1])
    if rates:
        flat = graph.add("MatMul", weights, modes[:, :-1].reshape(len(modes), -1))
        responses = graph.add("Reshape", flat, [-1, rates, outputs])
        row = graph.add("Unsqueeze", graph.columns("x", thetas, thetas + rates), [1])
        graph.add("Add", graph.add("Squeeze", graph.add("MatMul", row, responses), [1]), offset)
    return graph.finish(thetas + rates, outputs, metadata)


def kernel_graph(
    centre: Floats, scaling: Floats, nodes: Floats, weights: Floats, value: Floats, slopes: Floats
) -> bytes:
    """Gaussian kernels at `nodes` in `(x - centre) @ scaling`, and a plane about the centre."""
    graph = _Graph()
    offset = graph.add("Sub", "x", centre)
    z = graph.add("MatMul", offset, scaling)
    own = graph.add("MatMul", graph.add("Mul", z, z), np.full((len(centre), 1), -0.5))
    mixed = graph.add("Add", graph.add("MatMul", z, nodes.T), -(nodes**2).sum(axis=1) / 2)
    kernels = graph.add("MatMul", graph.add("Exp", graph.add("Add", mixed, own)), weights)
    graph.add("Add", kernels, graph.add("Add", graph.add("MatMul", offset, slopes), value))
    return graph.finish(len(centre), len(value), {})
