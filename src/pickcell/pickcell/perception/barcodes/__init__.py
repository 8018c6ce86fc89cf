"""Locates, rectifies and decodes barcodes."""
