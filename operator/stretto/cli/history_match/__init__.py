"""The history-matching demo: how well it did, and its picture."""
