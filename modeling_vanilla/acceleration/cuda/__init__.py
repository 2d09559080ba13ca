"""What only a CUDA GPU has: graphs, and the search that they replay."""
