"""Keys 0, 1 and 2: `scalar`, `transposed` and `last_axis`. The other modules are shared."""
