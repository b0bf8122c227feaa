"""One case, from its space of tilings to a verdict."""
