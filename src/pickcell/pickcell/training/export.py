"""Writes a trained model as an ONNX file that carries its own labels and input size."""

import json
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from pickcell.model import Model


def export(network: nn.Module, path: Path, *, labels: list[str], side: int, any_shape: bool = False) -> None:
    """Replaces `path` only when onnxruntime gives the same answers as PyTorch."""
    network.to(memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    shapes = [{axis: 32 * torch.export.Dim(f"cells{axis}", min=2, max=64) for axis in (2, 3)}] if any_shape else None
    program = torch.onnx.export(
        network, (torch.zeros(1, 3, side, side),), input_names=["image"], dynamic_shapes=shapes, verbose=False
    )
    assert program is not None
    proto = program.model_proto
    # The exporter notes a stack trace, with the paths of this computer, on every node.
    for part in (proto.graph, *proto.graph.node, *proto.graph.value_info, *proto.graph.input, *proto.graph.output):
        del part.metadata_props[:]
    onnx.helper.set_model_props(proto, {"pickcell": json.dumps({"labels": labels, "side": side})})
    onnx.save(proto, partial := path.with_suffix(".partial.onnx"))

    image = np.random.default_rng(0).integers(0, 256, (side + 32 * any_shape, side, 3), np.uint8)
    with torch.no_grad():
        expected = network(torch.from_numpy(image).permute(2, 0, 1)[None].float())
    for ours, theirs in zip(expected if any_shape else [expected], Model(partial).run(image), strict=True):
        np.testing.assert_allclose(theirs, ours[0].numpy(), rtol=1e-2, atol=1e-3)
    partial.replace(path)
