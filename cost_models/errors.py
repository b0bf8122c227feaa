"""The errors that users see. Each message is one line that names the cause."""


class AutotuneError(Exception):
    """Base of every error that bad input can cause."""


class CaseError(AutotuneError):
    """The case or the chip is invalid, or the kernel is not built for the chip."""


class TilingError(AutotuneError):
    """The knobs or bytes describe no tiling that the vendor's kernel runs correctly."""


class KernelFault(AutotuneError):
    """An emulated kernel left a buffer, broke an instruction limit or missed a barrier."""
