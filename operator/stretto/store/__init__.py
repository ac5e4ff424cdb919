"""Where members' outputs are kept."""
