"""The sizes of the model's inputs and outputs."""

SIDE_PX = 224
TEXT_TOKENS = 64
WIDTH = 768
