"""The wire protocol between the operator and its workers, and its server."""
