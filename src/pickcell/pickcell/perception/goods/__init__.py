"""Tells what kind of goods an item is."""
