"""The serial scans: `rows`, `gathers` and `split_r`."""
