"""What travels with a checkpoint. These files need only torch and transformers, and import each other flat."""
