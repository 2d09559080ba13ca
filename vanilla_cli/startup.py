"""Starting and ending quickly, which is most of the time that one sentence takes."""

import atexit
import gc
import os
import sys
from importlib import import_module


def import_library() -> None:
    """torch and transformers make half a million objects that last as long as the process.

    The collector would walk them again and again while they are made, to find nothing.
    """
    if "modeling_vanilla" in sys.modules:  # inside someone else's program, whose collector is not ours to tune
        return
    gc.disable()
    try:
        import_module("modeling_vanilla")
        gc.freeze()
        atexit.register(gc.unfreeze)  # or Triton reports its frozen objects as leaks, in thirty lines
    finally:
        gc.enable()


class QuickExit:
    """Once a command has succeeded, the process ends without taking torch apart, which would take 0.3 seconds."""

    def __init__(self) -> None:
        self.is_allowed = False
        atexit.register(self.leave)  # before the libraries register theirs, and so it runs after them

    def leave(self) -> None:
        if self.is_allowed:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)
