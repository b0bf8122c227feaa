"""What the engines that only 3510 has use."""

from cost_models.arith import Amount
from cost_models.instructions import Ops, ops


def nddma(elements: Amount, item_bytes: int) -> Ops:
    """The engine time of an N-dimensional DMA, which moves element by element."""
    return ops(nddma_byte=elements * item_bytes, nddma_element=elements)
