"""Reads labelled photos in the formats of YOLO, COCO and VOC."""
