"""Published runs on silicon, replayed through the product's own analytic model and emulator."""
