"""Study folders, and an encoder for each stored format."""
