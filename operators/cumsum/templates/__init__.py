"""A family of templates for floats and one for integers. `grid` holds what they share."""
