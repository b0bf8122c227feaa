"""The emulator: runs a kernel's text, checks every access and counts cycles on each pipe."""

from cost_models.emulator.core import Core
from cost_models.emulator.dma import Level
from cost_models.emulator.memory import Pointer, Span, take
from cost_models.emulator.run import Kernel, Launch, emulate, record
from cost_models.emulator.timing import Run
from cost_models.emulator.trace import Pipe

__all__ = [
    "Core",
    "Kernel",
    "Launch",
    "Level",
    "Pipe",
    "Pointer",
    "Run",
    "Span",
    "emulate",
    "record",
    "take",
]
