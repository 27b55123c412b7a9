"""The relay's writer for Responses."""
