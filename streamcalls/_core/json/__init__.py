"""JSON as models write it: finding where it ends, splitting it into calls, and loading it."""
