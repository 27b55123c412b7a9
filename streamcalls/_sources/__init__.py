"""What a caller gives as a source, as chunks and one way to close them."""
