"""Data sets, synthetic images and the training of the networks."""

import pickcell.telemetry  # noqa: F401  # Before anything that imports onnxruntime or huggingface_hub.
