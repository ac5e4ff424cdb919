"""Nodes that are made ready before a stage asks for them."""
