"""Live events: a listener that shows text and arguments as they arrive."""
