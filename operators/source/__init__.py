"""Kernels from Ascend C source, which g++ builds against our own headers and a CPU runs."""
