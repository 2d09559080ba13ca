"""CUDA graphs. A step is hundreds of small kernels, and a recording of them is launched as one."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import torch

STREAMS = 32  # of each priority. torch hands them out in turn.
STREAM_OF: WeakKeyDictionary["Recording", Any] = WeakKeyDictionary()  # of every living recording


class Recording:
    """Calling it launches the kernels again. They write over `outputs`, which is what the function returned."""

    def __init__(self, graph: Any, outputs: Any) -> None:
        self.graph, self.outputs = graph, outputs

    def __call__(self) -> Any:
        self.graph.replay()
        return self.outputs


class Recorder:
    """Its recordings share their working memory, so each replay may overwrite the outputs of the others."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.recordings: WeakSet[Recording] = WeakSet()

    def record(self, function: Callable[[], Any]) -> Recording:
        """`function` must have run before, so that its kernels are loaded. Recording does not run them."""
        with torch.cuda.device(self.device):
            if not self.recordings:  # a memory pool ends with its last graph, even with one that failed
                self.stream, self.pool = unshared_stream(), torch.cuda.graph_pool_handle()
                torch.cuda.empty_cache()  # a capture can neither use cached memory nor free it
            torch.cuda.current_blas_handle()  # each thread makes its own, and cannot do so in a capture
            try:
                recording = capture(function, self.stream, self.pool)
            except BaseException:
                # In torch 2.11 the random generator refuses to work until some capture has ended well.
                with suppress(RuntimeError):
                    capture(torch.zeros(1, device=self.device).zero_, unshared_stream(), torch.cuda.graph_pool_handle())
                raise
        self.recordings.add(recording)
        STREAM_OF[recording] = self.stream
        return recording


def capture(function: Callable[[], Any], stream: Any, pool: Any) -> Recording:
    """`torch.cuda.graph` would wait for the device each time, and stay on `stream` after a failure."""
    graph, usual_stream = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
    stream.wait_stream(usual_stream)
    with torch.cuda.stream(stream):
        with torch.inference_mode(False):  # this makes tensors for the generator, which training's graphs write to
            graph.capture_begin(pool, capture_error_mode="thread_local")  # NCCL has threads of its own
        try:
            outputs = function()
        except BaseException:
            with suppress(RuntimeError):  # which would only say that there was an earlier error
                graph.capture_end()
            raise
        graph.capture_end()
    usual_stream.wait_stream(stream)
    return Recording(graph, outputs)


def unshared_stream() -> Any:
    """Graphs of one stream share a cuBLAS workspace, and torch frees it when any of them ends.

    Other libraries seldom take the streams of high priority.
    """
    taken = list(STREAM_OF.values())
    for _ in range(STREAMS):
        if (stream := torch.cuda.Stream(priority=-1)) not in taken:
            return stream
    raise RuntimeError(f"{STREAMS} models have graphs already")
