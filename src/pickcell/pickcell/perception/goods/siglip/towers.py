"""Writes SigLIP's image and text towers as ONNX graphs with 8-bit arithmetic, from the publisher's weights.

Plain 8-bit quantisation ruins this model, because a few channels and a few tokens hold very large values. So the
residual stream is rotated, which spreads the large channels over all (as in QuaRot, Ashkboos et al. 2024), and each
token is scaled by itself where a layer writes into that stream. Neither needs calibration photos.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from pickcell.core.arrays import Array
from pickcell.perception.goods.siglip.shapes import SIDE_PX, WIDTH

_LAYERS = 12
_HEADS = 12
_HEAD_WIDTH = WIDTH // _HEADS
_NORM_EPSILON = 1e-6
_WEIGHT_LEVELS = 64
"""To either side of zero. With more, the 16-bit sums of AVX2 overflow."""
_ONNXRUNTIME = "com.microsoft"
Weights = Callable[[str], Array]
"""Gives a tensor by its name in the checkpoint."""


class _Linear(NamedTuple):
    """`x @ matrix + bias`."""

    matrix: Array
    bias: Array

    def then(self, other: "_Linear") -> "_Linear":
        return _Linear(self.matrix @ other.matrix, self.bias @ other.matrix + other.bias)


def image_tower(weights: Weights) -> onnx.ModelProto:
    """Takes `image`, as RGB in 0..255, and gives its embedding."""
    tower = _Tower(weights, "vision_model")
    tokens = tower.encoder(tower.patches("image"))
    embedding = tower.attention_pool(tower.normalised(tokens))
    return tower.model("image", [1, 3, SIDE_PX, SIDE_PX], embedding)


def text_tower(weights: Weights) -> onnx.ModelProto:
    """Takes `tokens`, the vocabulary's rows for a text that is padded to its full length, and gives its embedding."""
    tower = _Tower(weights, "text_model")
    positions = tower.weight("embeddings.position_embedding.weight")
    tokens = tower.node("MatMul", tower.node("Add", "tokens", positions), tower.rotation.matrix)
    last = tower.node("Gather", tower.encoder(tokens), np.array([-1]))
    head = tower.after_norm("final_layer_norm").then(tower.linear("head"))
    return tower.model("tokens", list(positions.shape), tower.exact(tower.normalised(last), head))


def _rotation() -> _Linear:
    """A random rotation about the diagonal. It keeps a token's mean and variance, so layer norms do not notice it."""
    rng = np.random.default_rng(0)
    bases = []
    for _ in range(2):
        columns = rng.standard_normal((WIDTH, WIDTH))
        columns[:, 0] = 1
        basis, triangle = np.linalg.qr(columns)
        bases.append(basis * np.sign(triangle.diagonal()))
    return _Linear((bases[0] @ bases[1].T).astype(np.float32), np.zeros(WIDTH, np.float32))


class _Tower:
    """Collects a graph. Its methods take and return the names of tensors, which have a row for each token."""

    def __init__(self, weights: Weights, prefix: str) -> None:
        self._weights = weights
        self._prefix = prefix
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self.rotation = _rotation()

    def weight(self, name: str) -> Array:
        return self._weights(f"{self._prefix}.{name}")

    def linear(self, name: str) -> _Linear:
        return _Linear(self.weight(f"{name}.weight").T, self.weight(f"{name}.bias"))

    def after_norm(self, name: str) -> _Linear:
        """Turns normalised tokens back, and applies that layer norm's gain and offset."""
        return _Linear(self.rotation.matrix.T * self.weight(f"{name}.weight"), self.weight(f"{name}.bias"))

    def node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [source if isinstance(source, str) else self._constant(source) for source in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def model(self, source: str, shape: list[int], embedding: str) -> onnx.ModelProto:
        unit = self.node("LpNormalization", embedding)
        inputs = [helper.make_tensor_value_info(source, onnx.TensorProto.FLOAT, shape)]
        outputs = [helper.make_tensor_value_info(unit, onnx.TensorProto.FLOAT, [1, WIDTH])]
        graph = helper.make_graph(self._nodes, self._prefix, inputs, outputs, self._constants)
        operator_sets = [helper.make_opsetid("", 20), helper.make_opsetid(_ONNXRUNTIME, 1)]
        return helper.make_model(graph, opset_imports=operator_sets, ir_version=9)

    def patches(self, image: str) -> str:
        kernels = self.weight("embeddings.patch_embedding.weight")
        flat = _Linear(kernels.reshape(WIDTH, -1).T, self.weight("embeddings.patch_embedding.bias"))
        rotated = flat.then(self.rotation)
        scaled = self.node("Sub", self.node("Div", image, np.array(127.5, np.float32)), np.array(1, np.float32))
        rotated_kernels = rotated.matrix.T.reshape(kernels.shape)
        grid = self.node("Conv", scaled, rotated_kernels, rotated.bias, strides=list(kernels.shape[2:]))
        rows = self.node("Transpose", self.node("Reshape", grid, np.array([WIDTH, -1])))
        return self.node("Add", rows, self.weight("embeddings.position_embedding.weight") @ self.rotation.matrix)

    def encoder(self, tokens: str) -> str:
        for number in range(_LAYERS):
            layer = f"encoder.layers.{number}"
            tokens = self.node("Add", tokens, self._self_attention(self.normalised(tokens), layer))
            tokens = self.node("Add", tokens, self._perceptron(self.normalised(tokens), layer))
        return tokens

    def attention_pool(self, normalised: str) -> str:
        """One learnt query attends to all tokens. That query is folded into the keys' matrix."""
        matrices = np.split(self.weight("head.attention.in_proj_weight").T, 3, axis=1)
        biases = np.split(self.weight("head.attention.in_proj_bias"), 3)
        queries, keys, values = map(_Linear, matrices, biases)
        norm = self.after_norm("post_layernorm")
        query = self.weight("head.probe").ravel() @ queries.matrix + queries.bias
        products = norm.then(keys).matrix * query / _HEAD_WIDTH**0.5
        logits = self.node("MatMul", normalised, products.reshape(WIDTH, _HEADS, _HEAD_WIDTH).sum(axis=2))
        attention = self.node("Softmax", self.node("Transpose", logits))
        # A row for each head, of which only that head's columns count.
        mixed = self.exact(self.node("MatMul", attention, normalised), norm.then(values))
        own_columns = np.repeat(np.eye(_HEADS, dtype=np.float32), _HEAD_WIDTH, axis=1)
        joined = self.node("ReduceSum", self.node("Mul", mixed, own_columns), np.array([0]))
        pooled = self.exact(joined, self.linear("head.attention.out_proj"))
        gain, offset = self.weight("head.layernorm.weight"), self.weight("head.layernorm.bias")
        normed = self.node("LayerNormalization", pooled, gain, offset, epsilon=_NORM_EPSILON)
        hidden = self.node("FastGelu", self.exact(normed, self.linear("head.mlp.fc1")), domain=_ONNXRUNTIME)
        return self.node("Add", pooled, self.exact(hidden, self.linear("head.mlp.fc2")))

    def normalised(self, tokens: str) -> str:
        return self.node("LayerNormalization", tokens, np.ones(WIDTH, np.float32), epsilon=_NORM_EPSILON)

    def exact(self, tokens: str, layer: _Linear) -> str:
        return self.node("Gemm", tokens, *layer)

    def _self_attention(self, normalised: str, layer: str) -> str:
        norm = self.after_norm(f"{layer}.layer_norm1")
        parts = []
        for part in "qkv":
            projected = self._quantised(normalised, norm.then(self.linear(f"{layer}.self_attn.{part}_proj")))
            parts.append(self.node("Unsqueeze", projected, np.array([0])))
        attended = self.node("MultiHeadAttention", *parts, domain=_ONNXRUNTIME, num_heads=_HEADS)
        rows = self.node("Squeeze", attended, np.array([0]))
        return self._into_stream(rows, self.linear(f"{layer}.self_attn.out_proj"))

    def _perceptron(self, normalised: str, layer: str) -> str:
        widen = self.after_norm(f"{layer}.layer_norm2").then(self.linear(f"{layer}.mlp.fc1"))
        hidden = self.node("FastGelu", self._quantised(normalised, widen), domain=_ONNXRUNTIME)
        return self._into_stream(hidden, self.linear(f"{layer}.mlp.fc2"))

    def _into_stream(self, tokens: str, layer: _Linear) -> str:
        rotated = layer.then(self.rotation)
        peaks = self.node("ReduceMax", self.node("Abs", tokens), np.array([1]))
        unbiased = _Linear(rotated.matrix, np.zeros_like(rotated.bias))
        product = self._quantised(self.node("Div", tokens, peaks), unbiased)
        return self.node("Add", self.node("Mul", product, peaks), rotated.bias)

    def _quantised(self, tokens: str, layer: _Linear) -> str:
        steps = np.abs(layer.matrix).max(axis=0) / _WEIGHT_LEVELS
        levels = np.round(layer.matrix / steps).astype(np.int8)
        return self.node("DynamicQuantizeMatMul", tokens, levels, steps, "", layer.bias, domain=_ONNXRUNTIME)

    def _constant(self, values: Array) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(values), name))
        return name
