"""Keys 0, 1 and 2: `scalar`, `transposed` and `last_axis`. They share `grouping` and `lookup`."""
