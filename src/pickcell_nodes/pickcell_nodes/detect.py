"""Runs EODNet on a capture. It passes on the crops of what stands on the table, and compressed frames to be stored."""

import array

from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from pickcell.core.arrays import Image
from pickcell.core.inspection import Inspection
from pickcell.core.photo import Photo
from pickcell.core.stages import DETECT
from pickcell.perception.worker import make_worker
from pickcell_msgs.msg import Evidence, Triplet, Views
from pickcell_nodes import frames, topics, vision
from pickcell_nodes.answering import Answerer
from pickcell_nodes.lifecycle import CellNode, run_node
from pickcell_nodes.stage_messages import codec_of, topic_of


class DetectNode:
    def __init__(self, node: CellNode) -> None:
        self._node = node
        self._storage = node.site.cell.storage
        self._cameras = list(node.site.rig.cameras)
        self._worker = make_worker(DETECT, node.site)
        self._views = Answerer(node, topic_of(DETECT), self._worker.hashes)
        self._evidence = Answerer(node, topics.EVIDENCE)
        self._detections = vision.detections_publisher(node, self._cameras)
        topics.TRIPLET.subscribe(node, self._on_triplet)

    def _on_triplet(self, triplet: Triplet) -> None:
        if not self._node.active:
            return
        pixels: dict[str, Image] = {}

        def detect() -> Views:
            for camera, image in zip(self._cameras, triplet.images, strict=True):
                pixels[camera] = frames.rgb_pixels(image, camera)
            views = self._worker(pixels, Inspection())
            return codec_of(DETECT).encode(views, triplet.answer.stamp, self._node.site)

        def compress() -> Evidence:
            kept = pixels if self._storage.images_gb else {}
            return Evidence(images=[self._compressed(triplet, camera, image) for camera, image in kept.items()])

        views = self._views.answer(triplet.answer, detect)
        self._evidence.answer(triplet.answer, compress)
        if self._detections:
            self._detections(views)

    def _compressed(self, triplet: Triplet, camera: str, image: Image) -> CompressedImage:
        photo = Photo.of(image, self._storage.image_format)
        header = Header(stamp=triplet.answer.stamp, frame_id=topics.optical_frame(camera))
        return CompressedImage(header=header, format=photo.format, data=array.array("B", photo.data))


def main() -> None:
    run_node(DETECT, DetectNode)
