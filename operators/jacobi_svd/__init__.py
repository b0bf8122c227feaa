"""Jacobi SVD (Jacobi): `A = transpose(U) diag(S) V`, by a fixed number of sweeps of row rotations.

Rows are cut into sets, two for each core, and sets into buckets that fit UB. In a sweep every set
meets every other, and cores hand rows on through the workspace.
"""

from operators.jacobi_svd.operator import JacobiSvd

OPERATOR = JacobiSvd()
