"""Sets of rows meet in a tournament, and each meeting rotates their pairs of rows."""
