"""The planner: a pure function from a snapshot of one stage to a plan for it."""
