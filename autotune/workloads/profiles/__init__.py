"""A whole model's profile: a row for each task that the card ran."""
