"""The code that Numba compiles. Each kernel replaces one operation of torch, and knows nothing of the model."""
