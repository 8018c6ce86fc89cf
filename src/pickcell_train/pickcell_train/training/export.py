"""Writes a trained model as an ONNX file that carries its own labels and input size."""

import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from pickcell.core.errors import ConfigError
from pickcell.perception.model import Model

_INPUT = "1 x channels x height x width, in 0..255, as RGB or grey; the graph normalises it"
# For each task whose input may have any size: what its height and width are multiples of, and an example's.
_ANY_SIZE = {"detect": ((32, 32), (256, 320)), "read lines": ((1, 16), (6, 384))}


def export(
    network: nn.Module,
    path: Path,
    task: str,
    shape: tuple[int, int, int],
    labels: Sequence[str] = (),
    *,
    halved: bool = False,
) -> None:
    """Replaces `path` only when onnxruntime gives the same answers as PyTorch.

    `shape` is the height, width and channels of the image that the model is meant to run on. `halved` stores large
    weights at half precision.
    """
    network.to(memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    multiples, size = _ANY_SIZE.get(task, ((), shape[:2]))
    cells = {axis: (step, torch.export.Dim(f"cells{axis}", min=2, max=256)) for axis, step in enumerate(multiples, 2)}
    shapes = [{axis: step * count if step > 1 else count for axis, (step, count) in cells.items()}]
    example = torch.zeros(1, shape[2], *size)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning), torch.no_grad():
        program = torch.onnx.export(network, (example,), input_names=["image"], dynamic_shapes=shapes, verbose=False)
    assert program is not None
    proto = program.model_proto
    _use_global_pooling(proto.graph)
    if halved:
        _halve(proto.graph)
    # The exporter notes a stack trace, with the paths of this computer, on every node.
    for part in (proto.graph, *proto.graph.node, *proto.graph.value_info, *proto.graph.input, *proto.graph.output):
        del part.metadata_props[:]
    onnx.helper.set_model_props(
        proto,
        {"pickcell": json.dumps({"task": task, "labels": labels, "side": shape[1], "input": _INPUT})},
    )
    onnx.save(proto, partial := path.with_suffix(".partial.onnx"))

    image = np.random.default_rng(0).integers(0, 256, (64, 128, shape[2]) if multiples else shape, np.uint8)
    with torch.no_grad():
        expected = network(torch.from_numpy(image).permute(2, 0, 1)[None].float())
    for ours, theirs in zip(
        expected if isinstance(expected, tuple) else [expected], Model(partial).run(image), strict=True
    ):
        if not np.allclose(theirs, ours[0].numpy(), rtol=1e-2, atol=1e-2 if halved else 1e-3):
            partial.unlink()
            raise ConfigError(f"{path} was not written: onnxruntime's answers differ from PyTorch's")
    partial.replace(path)


def _halve(graph: onnx.GraphProto) -> None:
    """onnxruntime widens the weights again as it loads them."""
    for tensor in graph.initializer:
        if (weights := onnx.numpy_helper.to_array(tensor)).size > 10_000:
            name = tensor.name
            tensor.CopyFrom(onnx.numpy_helper.from_array(weights.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


def _use_global_pooling(graph: onnx.GraphProto) -> None:
    """onnxruntime pools in the memory layout of its convolutions, but leaves that layout for a reduction."""
    pooling = {"ReduceMean": "GlobalAveragePool", "ReduceMax": "GlobalMaxPool"}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        reduces = node.op_type in pooling and all(item.i for item in node.attribute if item.name == "keepdims")
        if reduces and onnx.numpy_helper.to_array(constants[node.input[1]]).tolist() == [2, 3]:
            node.op_type = pooling[node.op_type]
            del node.input[1:], node.attribute[:]
    used = {name for node in graph.node for name in node.input}
    for name in constants.keys() - used:
        graph.initializer.remove(constants[name])
