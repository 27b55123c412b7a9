"""The relay's writer for Anthropic."""
