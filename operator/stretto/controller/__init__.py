"""The operator: turns what Kubernetes shows into events, and instructions into pods."""
