"""The ways in, `wrap`, `parse` and the parsers, and the pipeline that joins the parts for them."""
