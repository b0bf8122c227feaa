"""Jacobi SVD has one template, `tournament`."""
