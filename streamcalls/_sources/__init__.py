"""Sources: turning what a caller gives to `wrap` into chunks, with one way to close them."""
