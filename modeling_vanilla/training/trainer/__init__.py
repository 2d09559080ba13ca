"""`VanillaTrainer` and its parts."""
