"""The lengths that the knobs of several keys cut."""

import math

from operators.knobs import Extent

ROWS = Extent("rows", lambda case, *_: case.index.rows)
INDICES = Extent("all indices", lambda case, *_: math.prod(case.index))
INDEX_AXIS = Extent("the index's gather axis", lambda case, *_: case.index.length)
