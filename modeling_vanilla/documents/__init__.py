"""A file in, the same kind of file out."""
