"""Keys 10002 and 10003, which cut one axis or two."""
