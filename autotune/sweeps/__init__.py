"""How times change along the axes of a sweep or a family, and where they jump."""
