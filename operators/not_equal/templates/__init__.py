"""NotEqual has one template, `stream`. `compare` holds its vector work."""
