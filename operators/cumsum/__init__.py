"""Cumsum: prefix sums along one axis of a tensor, seen as M scans x R rows x N columns.

Floats take a one-way or a two-way Sklansky scan, each with optional carries between tiles and
between cores. Integers take a serial scan, by whole rows or by gathers.
"""

from operators.cumsum.operator import Cumsum

OPERATOR = Cumsum()
