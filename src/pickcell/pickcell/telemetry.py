"""Keeps the libraries from reporting to their makers. Each reads its variable once, as it is imported."""

import os

# The second also covers hf_xet, which downloads for huggingface_hub.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
