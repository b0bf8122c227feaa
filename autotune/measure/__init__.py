"""Times from a real card: getting them, keeping them, and fitting the models to them."""
