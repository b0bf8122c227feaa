"""A template for each tiling key. `tiles`, `options` and `plain` hold what they share."""
