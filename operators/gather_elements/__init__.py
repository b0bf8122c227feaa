"""GatherElements (GatherElementsV2): `y[..., j, ...] = x[..., index[..., j, ...], ...]`.

Keys 0 and 1 see the tensors as rows x gather axis x columns, and share a core grouping. Key 2
gathers along the last axis, by one of six paths.
"""

from operators.gather_elements.operator import GatherElements

OPERATOR = GatherElements()
