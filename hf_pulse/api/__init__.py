"""The calls that programs make: `ask` and `load`."""
