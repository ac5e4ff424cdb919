"""Several operators on one pool. Each serves some namespaces, and has an entry in the status."""
