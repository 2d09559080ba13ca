"""Triton kernels. Each equals a few lines of the model, in fewer launches and fewer passes over memory."""
