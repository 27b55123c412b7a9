"""Stored turns. Every format that was ever released must go on loading."""
