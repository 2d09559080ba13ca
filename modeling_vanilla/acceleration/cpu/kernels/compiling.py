"""How the kernels are compiled: at first use, for this processor, and once for each version of their source."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import xxhash
from numba.core.codegen import get_host_cpu_features

FEATURES = (get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES).split(",")
OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

part: Callable[[Any], Any] = numba.njit(**OPTIONS, no_cpython_wrapper=True)  # only other kernels call it


def has(feature: str) -> bool:
    return f"+{feature}" in FEATURES


@cache
def version_of(folder: Path) -> str:
    """Of the kernels in `folder`, which may be built from those here."""
    source = b"".join(
        path.read_bytes() for place in (Path(__file__).parent, folder) for path in sorted(place.glob("*.py"))
    )
    return xxhash.xxh3_64_hexdigest(source + repr((FEATURES, numba.__version__, numba.config.BOUNDSCHECK)).encode())


def kernel(function: Any) -> Any:
    """A kernel that Python calls. It is kept on disk: beside the package, or else in the user's cache folder."""
    # Numba's cache notices an edit to a kernel's own file only, and not to its parts. It does go by the name.
    function.__qualname__ += f"_{version_of(Path(function.__code__.co_filename).parent)}"
    compiled = numba.njit(**OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written
        compiled.enable_caching()
    return compiled


def is_compiled(compiled: Any) -> bool:
    """Whether a kernel is in memory or on disk."""
    folder = compiled.stats.cache_path
    pattern = f"*.{compiled.py_func.__qualname__}-*.py{sys.version_info.major}{sys.version_info.minor}.*.nbc"
    return bool(compiled.signatures) or (folder is not None and any(Path(folder).glob(pattern)))
