"""Imports the library with the garbage collector out of the way."""

import gc
import sys
from importlib import import_module


def import_library() -> None:
    """torch and transformers make half a million objects that last as long as the process.

    The collector would walk them again and again while they are made, and once more at exit, to find nothing.
    """
    if "modeling_vanilla" in sys.modules:  # inside someone else's program, whose collector is not ours to tune
        return
    gc.disable()
    try:
        import_module("modeling_vanilla")
        gc.freeze()
    finally:
        gc.enable()
