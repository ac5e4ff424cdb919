"""Every decision, as a pure state machine: events in, instructions out."""
