"""The optional libraries, and how to get them."""

import shlex
from importlib.metadata import requires


def needs_extra(subject: str, extra: str) -> str:
    """The command names the libraries themselves, so it works however this package was installed."""
    requirements = (line.partition(";") for line in requires("modeling-vanilla") or ())
    libraries = [library.strip() for library, _, marker in requirements if f'extra == "{extra}"' in marker]
    return f"{subject} needs more packages. Run: pip install {shlex.join(libraries)}"
