"""What must come through a translation unchanged."""
