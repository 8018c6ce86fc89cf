"""Reads labelled photos in the formats of YOLO, COCO, VOC, CVAT and Label Studio."""
