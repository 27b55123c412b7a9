"""What may run, running it, and what the model is told."""
