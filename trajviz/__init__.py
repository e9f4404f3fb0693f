"""See how optimizers move."""
