"""Stretto runs ensembles of simulations on Kubernetes, by a deadline and at the least cost."""
