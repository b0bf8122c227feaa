"""The operators that ship, whatever plug-ins are installed."""

from operators.registry import all_operators

BUILT_IN = [op for op in all_operators().values() if op.__module__.startswith("operators.")]
