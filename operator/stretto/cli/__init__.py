"""The stretto command."""
