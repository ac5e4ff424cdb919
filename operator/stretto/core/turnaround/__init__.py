"""Distribution-free bounds on waiting, fetching, running and storing, and on all together."""
