"""OpenAI Chat Completions, and every server that imitates it."""
