"""Structured output: the JSON value of a call or of the answer, whole or as it arrives.

Only `documents` decides whether an ended turn has values, and which. While the turn streams, a `Follower`
gives the likely value's text to a view, `Items` or `Partials`. The view later compares what it showed with the whole.
"""
