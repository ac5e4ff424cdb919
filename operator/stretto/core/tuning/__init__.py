"""Chooses the options and cores of a stage's members, for each pool, by racing candidates."""
