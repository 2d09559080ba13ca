"""One module a format. Its `parse` adds the segments to a `Document`, and returns what writes the new file."""
