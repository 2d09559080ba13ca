"""How a compressed file is opened, by its suffix."""

import bz2
import gzip
import lzma
from collections.abc import Callable
from typing import Any

DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
