"""What the scalar unit spends on the calls that give the other pipes their work."""

from cost_models.arith import Amount, larger
from cost_models.copies import Copy
from cost_models.instructions import Ops, ops

COPY_CALL, QUEUE_CALL = "scalar_copy_call", "scalar_queue_call"
COUNT_CALL, MASK_CALL = "scalar_count_call", "scalar_mask_call"
_QUEUE_CALLS_A_ROUND = 4
"""AllocTensor, EnQue, DeQue and FreeTensor."""


def calls_in(use: Copy | Ops) -> tuple[str, Amount]:
    """The parameter that prices them, and their number. A vector call is in its count form."""
    if isinstance(use, Copy):
        return COPY_CALL, use.calls * use.dma
    totals = use.totals()
    # The price of a barrier already holds the scalar work of the call after it.
    return COUNT_CALL, larger(totals.get("vector_call", 0) - totals.get("vector_barrier", 0), 0)


def queue_rounds(count: Amount) -> Ops:
    """Of a buffer through its queue, for a kernel in Python, which names no queues."""
    return ops(**{QUEUE_CALL: _QUEUE_CALLS_A_ROUND * count})
