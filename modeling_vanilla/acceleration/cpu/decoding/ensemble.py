"""An ensemble on the kernels. Each member gives all its logits, so none ranks its tokens as it computes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from ....model.generation_options import GenerationCall
from ...ensemble_search import EnsembleStepper
from .search import KernelLoop
from .stepper import KernelStepper, Sources


class KernelEnsembleLoop(KernelLoop):
    def __init__(self, call: GenerationCall, decoders: Sequence[Any]) -> None:
        super().__init__(call, decoders[0])
        self.decoders = decoders

    def stepper(self, job: np.ndarray, sources: Sources, prefix: Tensor, spare: dict[str, Any]) -> Any:
        return EnsembleStepper(
            [
                KernelStepper(one.program, one.encodings, job, sources, prefix, self.policy.beams)
                for one in self.decoders
            ]
        )
