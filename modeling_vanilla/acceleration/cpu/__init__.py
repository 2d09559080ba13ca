"""Kernels for a CPU, in Numba."""
