"""The error that a user can put right."""


class UserError(ValueError):
    """A mistake in a file or an option. The message names the place and the cure; the command line exits 2."""
