"""The version that results record."""

VERSION = "0.1.0"
