"""Ensemble Kalman analysis for any simulator, through files. See docs/assimilate.md."""
