"""Key 1, which gathers in the workspace, between two transpositions."""
