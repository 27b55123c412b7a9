"""The relay: a response, written out again as a clean body in the same wire."""
