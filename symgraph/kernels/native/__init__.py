"""Kernels that Numba compiles. They work on addresses and integers alone, and neither allocate nor raise."""
