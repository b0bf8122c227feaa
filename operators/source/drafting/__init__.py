"""Writes a first kernel file from an operator's folder."""
