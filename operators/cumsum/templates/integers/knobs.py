"""The grid's knobs, with the fields that they set in the integer struct."""

from dataclasses import replace

from operators.cumsum.templates import grid

BLOCK_M = replace(grid.BLOCK_M, field="ntcLALen")
BLOCK_R = replace(grid.BLOCK_R, field="ntcRLen")
BLOCK_N = replace(grid.BLOCK_N, field="ntcRALen")
TILE_M = replace(grid.TILE_M, field="laLpUnit")
TILE_R = replace(grid.TILE_R, field="rLpUnit")
TILE_N = replace(grid.TILE_N, field="raLpUnit")
