"""Loading: our own folders, and Marian, FSMT, BART, mBART, M2M100 and NLLB checkpoints."""
