"""Ready-made studies, and the benchmarks behind every figure in the docs."""
