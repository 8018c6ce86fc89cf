"""Scripts that measure the figures in the docs."""

import pickcell.telemetry  # noqa: F401  # Before a script imports onnxruntime.
