"""One process for each GPU."""

import os
import sys
from collections.abc import Sequence

import torch


def is_launched() -> bool:
    """Whether torchrun, Accelerate or another launcher has already decided how many processes there are."""
    return bool(os.environ.keys() & {"LOCAL_RANK", "WORLD_SIZE", "ACCELERATE_MIXED_PRECISION"})


def relaunch_on_every_gpu(module_and_arguments: Sequence[str]) -> None:
    """With several GPUs, replaces this process by torchrun. Otherwise it returns."""
    can_share = torch.distributed.is_available() and torch.distributed.is_nccl_available()  # not on Windows
    if (count := torch.cuda.device_count()) > 1 and can_share and not is_launched():
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={count}"]
        os.execv(sys.executable, [*torchrun, "--module", *module_and_arguments])
