"""One reader for each kind of file. Each streams a corpus's entries in the order of the file."""
