"""`stretto demo`: the main job, on a local cluster."""
