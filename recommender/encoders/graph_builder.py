"""Building the ONNX graph of a pre-norm transformer from a checkpoint's weights."""

from collections.abc import Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors import safe_open

OPSET_VERSION = 21
# Processors without VNNI add pairs of 8-bit products in 16 bits, which 7-bit weights cannot
# overflow.
MAX_QUANTIZED_WEIGHT = 63


class GraphBuilder:
    """Each `add_*` method appends nodes and returns the name of their output.

    Activations have the shape (tokens, width): a graph encodes one excerpt or text at a time.
    """

    def __init__(self, weights_path: Path, *, quantize: bool) -> None:
        # Its methods have no annotations.
        self._weights = cast(Any, safe_open(weights_path, framework="numpy"))
        self._weight_names = set(self._weights.keys())
        self._quantize = quantize
        self._nodes: list[onnx.NodeProto] = []
        self._initializers: list[onnx.TensorProto] = []
        self._names = (f"value_{index}" for index in count())

    def read_weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._weights.get_tensor(name), np.float32)

    def add_node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """An input that is an array becomes a constant."""
        input_names = [self._add_input(value) for value in inputs]
        output_name = next(self._names)
        self._nodes.append(helper.make_node(operator, input_names, [output_name], **attributes))
        return output_name

    def add_affine(self, hidden: str, weight: NDArray[Any], bias: NDArray[Any]) -> str:
        return self.add_node("Gemm", hidden, weight, bias, transB=1)

    def add_linear(self, hidden: str, layer: str, *, per_token: bool = False) -> str:
        """Apply the checkpoint's linear `layer`, with integer arithmetic if `quantize` is set.

        ONNX Runtime quantizes all activations with one scale. `per_token` first divides each token
        by its maximum, so that a few tokens with outliers do not cost the others their precision.
        """
        weight = self.read_weight(f"{layer}.weight")
        has_bias = f"{layer}.bias" in self._weight_names
        bias = self.read_weight(f"{layer}.bias") if has_bias else np.zeros(len(weight), np.float32)
        if not self._quantize:
            return self.add_affine(hidden, weight, bias)
        scales = np.abs(weight).max(axis=1).clip(1e-12) / MAX_QUANTIZED_WEIGHT
        integers = np.rint(weight.T / scales).astype(np.int8)
        multiply = partial(self.add_node, "DynamicQuantizeMatMul", domain="com.microsoft")
        if not per_token:
            return multiply(hidden, integers, scales, "", bias)
        maxima = self.add_node("ReduceMax", hidden, np.array([-1]))
        token_scales = self.add_node("Max", maxima, np.array(1, np.float32))
        product = multiply(self.add_node("Div", hidden, token_scales), integers, scales)
        return self.add_node("Add", self.add_node("Mul", product, token_scales), bias)

    def add_layer_norm(self, hidden: str, layer: str, epsilon: float) -> str:
        scale, bias = self.read_weight(f"{layer}.weight"), self.read_weight(f"{layer}.bias")
        return self.add_node("LayerNormalization", hidden, scale, bias, epsilon=epsilon)

    def add_attention(self, query: str, key: str, value: str, head_count: int) -> str:
        """Apply scaled dot-product attention to inputs that are already projected."""
        batch_axis = np.array([0])
        batched = [self.add_node("Unsqueeze", each, batch_axis) for each in (query, key, value)]
        output = self.add_node(
            "MultiHeadAttention", *batched, num_heads=head_count, domain="com.microsoft"
        )
        return self.add_node("Squeeze", output, batch_axis)

    def add_self_attention(self, hidden: str, layer: str, head_count: int) -> str:
        query, key, value = (self.add_linear(hidden, f"{layer}.{part}_proj") for part in "qkv")
        attended = self.add_attention(query, key, value, head_count)
        return self.add_linear(attended, f"{layer}.out_proj")

    def add_feed_forward(self, hidden: str, layer: str, gelu_approximation: str) -> str:
        expanded = self.add_linear(hidden, f"{layer}.fc1")
        activated = self.add_node("Gelu", expanded, approximate=gelu_approximation)
        return self.add_linear(activated, f"{layer}.fc2", per_token=True)

    def build(
        self, output: str, input_type: type[np.generic], input_shape: Sequence[int | str]
    ) -> onnx.ModelProto:
        """Return the model that computes `output` from the value named "input"."""
        element_type = helper.np_dtype_to_tensor_dtype(np.dtype(input_type))
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info("input", element_type, input_shape)],
            [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)],
            self._initializers,
        )
        standard = helper.make_opsetid("", OPSET_VERSION)
        return helper.make_model(
            graph,
            opset_imports=[standard, helper.make_opsetid("com.microsoft", 1)],
            ir_version=helper.find_min_ir_version_for([standard]),
        )

    def _add_input(self, value: str | NDArray[Any]) -> str:
        if isinstance(value, str):
            return value
        self._initializers.append(numpy_helper.from_array(value, next(self._names)))
        return self._initializers[-1].name
