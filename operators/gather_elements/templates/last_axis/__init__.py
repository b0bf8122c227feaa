"""Key 2, whose six paths gather along the last axis."""
