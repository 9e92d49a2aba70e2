"""Each client library, used as its own documentation shows."""
