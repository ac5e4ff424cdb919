"""A workflow's decisions: which step runs when, with what share, and on which workers."""
