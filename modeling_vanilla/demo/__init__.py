"""`vanilla demo`: a made-up grammar, and a model trained on it."""
