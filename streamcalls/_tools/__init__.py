"""Tool lists into validators."""
