"""JSON as models write it: finding where it ends, splitting it, loading it, and previewing it."""
