"""What the scalar unit spends on the calls that give the other pipes their work.

A kernel from source says which call each step is. These are the rules for a kernel in Python.
"""

from cost_models.arith import Amount, smaller
from cost_models.copies import Copy
from cost_models.instructions import Ops

COPY_CALL, QUEUE_CALL = "scalar_copy_call", "scalar_queue_call"
COUNT_CALL, MASK_CALL = "scalar_count_call", "scalar_mask_call"
_QUEUE_CALLS_A_ROUND = 4
"""AllocTensor, EnQue, DeQue and FreeTensor."""


def copy_calls(copy: Copy) -> Ops:
    return Ops(((COPY_CALL, copy.calls * copy.dma),))


def vector_calls(use: Ops, tiles: Amount) -> Ops:
    """An instruction that a tile calls once is in count form. A loop over it goes by masks."""
    made = [amount for name, amount in use.amounts if name == "vector_call"]
    counted = sum(smaller(amount, tiles) for amount in made)
    return Ops(((COUNT_CALL, counted), (MASK_CALL, sum(made) - counted)))


def queue_rounds(count: Amount) -> Ops:
    """Of a buffer through its queue."""
    return Ops(((QUEUE_CALL, _QUEUE_CALLS_A_ROUND * count),))
