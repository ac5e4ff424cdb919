"""Drives the core with a virtual clock."""
