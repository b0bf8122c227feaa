"""The nouns that everything shares: a problem, the settings of a search, and its result."""
