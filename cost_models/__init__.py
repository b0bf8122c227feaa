"""The hardware: chips, the price of a copy and an instruction, and the two models that use them."""
