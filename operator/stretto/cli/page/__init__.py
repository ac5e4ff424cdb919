"""A report as one HTML file that needs nothing else. Each section takes plain records."""
