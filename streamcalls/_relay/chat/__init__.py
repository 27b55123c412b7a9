"""The relay's writer for Chat Completions."""
