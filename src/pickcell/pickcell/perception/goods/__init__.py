"""Tells what kind of goods an item is, and which tool takes it."""
