"""Other libraries' optimizers, and plain functions, as steppers."""
