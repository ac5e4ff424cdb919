"""A two-phase (oil and water) reservoir simulator on PETSc. See docs/reservoir.md."""
