"""Runs EODNet on a capture. It passes on the crops of what stands on the table, and compressed frames to be stored."""

import array
from contextlib import ExitStack

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from pickcell.config.rig_file import load_rig
from pickcell.core.arrays import Image
from pickcell.core.photo import Photo
from pickcell.perception.detection.detector import Detector
from pickcell.perception.detection.finder import ItemFinder
from pickcell_msgs.msg import Evidence, Triplet, Views
from pickcell_nodes import convert, frames, topics
from pickcell_nodes.runner import answering, cell_parameter, path_parameter, run_node


def set_up(node: Node, _: ExitStack) -> None:
    cell, rig = cell_parameter(node), load_rig(path_parameter(node, "rig"))
    find = ItemFinder(rig, detector := Detector(cell.detector))
    pixels: dict[str, Image] = {}

    def look(triplet: Triplet) -> Views:
        pixels.update(
            {view: frames.rgb_pixels(image, view) for view, image in zip(rig.cameras, triplet.images, strict=True)}
        )
        return convert.views_message(find(pixels))

    def compress(_: Triplet) -> Evidence:
        kept = pixels if cell.storage.images_gb else {}
        return Evidence(images=[_compressed(view, image, cell.storage.image_format) for view, image in kept.items()])

    answers = [
        answering(node, topics.ITEM_VIEWS, look, rig=rig.digest, detector=detector.digest),
        answering(node, topics.EVIDENCE, compress),
    ]

    def on_triplet(triplet: Triplet) -> None:
        for answer in answers:
            answer(triplet)
        pixels.clear()

    topics.TRIPLET.subscribe(node, on_triplet)


def _compressed(view: str, image: Image, image_format: str) -> CompressedImage:
    photo, header = Photo.of(image, image_format), Header(frame_id=topics.optical_frame(view))
    return CompressedImage(header=header, format=photo.format, data=array.array("B", photo.data))


def main() -> None:
    run_node("detect", set_up)
