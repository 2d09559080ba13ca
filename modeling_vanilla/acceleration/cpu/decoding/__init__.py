"""Records the model's `forward`, and replays it on the kernels for each step of the search."""
