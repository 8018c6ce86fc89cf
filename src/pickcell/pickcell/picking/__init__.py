"""Decides where an item goes and takes it there."""
