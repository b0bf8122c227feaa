"""Key 10006, which rearranges a tile inside UB."""
