"""EODNet's pre- and post-processing: the size of its input, and the decoding of its boxes and masks."""

from collections.abc import Sequence

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.images import reduced
from pickcell.perception.detection.detections import BOTTOM_RIGHT, TOP_LEFT, Detection, non_maximum_suppression
from pickcell.perception.detection.maps import Maps

_STRIDES_PX = (8, 16, 32)
"""Of the outputs that hold boxes. The mask logits follow, unless the network was trained without them."""
_COARSEST_STRIDE_PX = _STRIDES_PX[-1]
_MIN_INPUT_CELLS = 2
"""Of the coarsest stride, along each side."""
_PADDING_LEVEL = 114

# Channels of an output that holds boxes. The distances are from a cell's centre to left, top, right and bottom.
_DISTANCES = slice(0, 4)
_CLASS_SCORES = slice(4, None)
_DISTANCE_SIGNS = (-1, -1, 1, 1)

# Channels of the mask logits.
ITEM_CHANNEL = 0
SEAM_CHANNEL = 1
HAND_CHANNEL = 2
_MAX_LOGIT = 20
_MASK_UPSAMPLING = 2


def letterboxed(image: Image, side: int) -> tuple[Image, Array]:
    """The input with the image's longer side scaled to `side`, and the image's pixels for each of the input's."""
    height, width = image.shape[:2]
    size = np.array([width, height])
    scaled_size = np.maximum(np.round(size * side / size.max()), 1).astype(int)
    scaled_width, scaled_height = scaled_size.tolist()
    input_width, input_height = _input_size(np.ceil(scaled_size / _COARSEST_STRIDE_PX))
    padded = np.full((input_height, input_width, 3), _PADDING_LEVEL, np.uint8)
    scaled = cv2.resize(image, (scaled_width, scaled_height), interpolation=cv2.INTER_AREA)
    padded[:scaled_height, :scaled_width] = scaled
    return padded, size / scaled_size


def resized_window(frame: Image, window: tuple[int, ...], side: int) -> Image:
    """The `window` x0, y0, x1, y1 as an input without padding, with about the area of a square of this `side`."""
    x0, y0, x1, y1 = window
    size = np.array([x1 - x0, y1 - y0])
    cells = np.round(size * side / np.sqrt(size.prod()) / _COARSEST_STRIDE_PX)
    return reduced(frame[y0:y1, x0:x1], _input_size(cells))


def _input_size(cells: Array) -> tuple[int, int]:
    width, height = (_COARSEST_STRIDE_PX * np.maximum(cells, _MIN_INPUT_CELLS)).astype(int).tolist()
    return width, height


def input_size_of(outputs: list[Array]) -> Array:
    """The width and the height of the input that gave these outputs."""
    _, rows, columns = outputs[0].shape
    return _STRIDES_PX[0] * np.array([columns, rows])


def decode_boxes(
    outputs: list[Array], labels: list[str], min_score: float, scale: Array, size: Sequence[int]
) -> list[Detection]:
    """The detections, best first, multiplied by `scale` and clipped to an image of this `size`.

    An item has one class, so its score is the sum over the classes, and doubt between two of them costs nothing.
    """
    boxes_by_level = []
    scores_by_level = []
    classes_by_level = []
    for stride, level in zip(_STRIDES_PX, outputs, strict=False):
        cell_scores = np.minimum(level[_CLASS_SCORES].sum(axis=0), 1)
        rows, columns = np.nonzero(cell_scores >= min_score)
        centres = (np.column_stack([columns, rows, columns, rows]) + 0.5) * stride
        in_input = centres + level[_DISTANCES, rows, columns].T * _DISTANCE_SIGNS
        boxes_by_level.append(in_input * np.tile(scale, 2))
        scores_by_level.append(cell_scores[rows, columns])
        classes_by_level.append(level[_CLASS_SCORES, rows, columns].argmax(axis=0))
    boxes = np.concatenate(boxes_by_level).clip(0, np.tile(size, 2))
    has_area = (boxes[:, BOTTOM_RIGHT] > boxes[:, TOP_LEFT]).all(axis=1)
    boxes = boxes[has_area]
    scores = np.concatenate(scores_by_level)[has_area]
    classes = np.concatenate(classes_by_level)[has_area]
    return [
        Detection(labels[classes[row]], float(scores[row]), tuple(boxes[row].tolist()))
        for row in non_maximum_suppression(boxes, scores)
    ]


def mask_outputs(outputs: list[Array]) -> list[Array]:
    """The mask logits as a list of one, or an empty list if the network gives none."""
    return outputs[len(_STRIDES_PX) :]


def decode_maps(logits: Array, window: tuple[float, ...]) -> Maps:
    probabilities = 255 / (1 + np.exp(-logits.clip(-_MAX_LOGIT, _MAX_LOGIT)))
    upsampled = cv2.resize(probabilities, None, fx=_MASK_UPSAMPLING, fy=_MASK_UPSAMPLING)
    item, seam, hand = cv2.split(cv2.convertScaleAbs(upsampled))
    return Maps(item, seam, window, hand)
