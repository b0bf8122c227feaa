"""The Sklansky scans, `one_way` and `two_way`, and their carries between tiles and cores."""
