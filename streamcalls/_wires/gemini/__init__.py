"""Gemini generateContent, also on Vertex. Bodies spell keys in camel case, the SDK with underscores."""
