"""Loading: our own folders, and Marian, FSMT and BART checkpoints."""
