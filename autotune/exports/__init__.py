"""A study's results in the forms that other tools take."""
