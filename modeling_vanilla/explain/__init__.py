"""The attention trace and its page."""
