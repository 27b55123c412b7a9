"""Failing fast: a listener that finds out that a call is lost while the model is still writing it."""
