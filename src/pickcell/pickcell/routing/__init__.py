"""Decides what an inspected item is billed, which tool takes it and where it goes."""
