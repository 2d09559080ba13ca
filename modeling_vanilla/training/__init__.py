"""The trainer, and the run that takes a corpus to a model folder."""
