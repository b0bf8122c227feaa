"""Dynamic shapes: a family of cases, and the selector that gives each of them a tiling."""
