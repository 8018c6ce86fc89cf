"""Trains and exports the shipped models. This is the only package that imports torch."""
