"""Transpose: `y = x.transpose(perm)`, a bit copy.

Each of the seven tiling keys is one template. All see the case through its reduced `Axes`.
"""

from operators.transpose.operator import Transpose

OPERATOR = Transpose()
