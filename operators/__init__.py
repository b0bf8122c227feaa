"""One subpackage for each operator, and the few things that they share."""
