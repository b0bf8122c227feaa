"""NotEqual: `y = x1 != x2`, streamed through double buffers. Block dim is its only knob."""

from operators.not_equal.operator import NotEqual

OPERATOR = NotEqual()
