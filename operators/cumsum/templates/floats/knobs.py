"""The grid's knobs, with the fields that they set in the float struct."""

from dataclasses import replace

from operators.cumsum.templates import grid

BLOCK_M = replace(grid.BLOCK_M, field="mBlockPara.blockFactor")
BLOCK_R = replace(grid.BLOCK_R, field="rBlockPara.blockFactor")
BLOCK_N = replace(grid.BLOCK_N, field="nBlockPara.blockFactor")
# Whether the main or the tail core's `ubFactor` holds a tile depends on the blocks.
TILE_M = replace(grid.TILE_M, field="mUbPara")
TILE_R = replace(grid.TILE_R, field="rUbPara")
TILE_N = replace(grid.TILE_N, field="nUbPara")
