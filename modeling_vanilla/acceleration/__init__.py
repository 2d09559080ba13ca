"""What makes the model fast, and does not travel with a checkpoint. It reaches the model through `engine.py`."""
