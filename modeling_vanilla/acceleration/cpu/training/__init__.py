"""Kernels for training on a CPU. Each replaces one operation of the model, in the forward and the backward pass."""
