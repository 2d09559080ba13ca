"""Which device to work on, and what it has."""

import functools

import torch
from torch import Tensor

from ..console import notice
from ..model.configuration_transformer import VanillaConfig
from ..model.generation import Engine
from ..model.modeling_transformer import VanillaForConditionalGeneration
from .step_check import kept_random_numbers, step_fault

CPU = torch.device("cpu")


def default_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() and is_sound("mps") else "cpu"


@functools.cache
def is_sound(device: str) -> bool:
    """Whether a small model trains and translates there as on the CPU. Apple's GPUs have had silent faults."""
    expected, expected_scores = small_models_results(CPU)
    try:
        found, scores = small_models_results(torch.device(device))
        fault = step_fault(found, expected, torch.float32)
        if not fault and not torch.allclose(scores.cpu(), expected_scores, rtol=1e-2):
            fault = "the search finds other translations"
    except (RuntimeError, TypeError) as error:  # an operation or a dtype that the device lacks
        fault = first_line(error)
    if fault:
        notice(f"Using the CPU, because a trial on {device} went wrong: {fault}")
    return not fault


def small_models_results(device: torch.device) -> tuple[list[Tensor], Tensor]:
    """The loss and gradients of a packed batch, and the scores of a search. The heads have the paper's size."""
    sizes = {"vocab_size": 300, "d_model": 128, "d_ff": 128, "num_heads": 2, "encoder_layers": 1, "decoder_layers": 1}
    with torch.inference_mode(False), torch.enable_grad(), kept_random_numbers(CPU):
        torch.default_generator.manual_seed(0)
        model = VanillaForConditionalGeneration(VanillaConfig(**sizes, dropout=0.0)).to(device).train()
        if device == CPU:
            model.engine = Engine()  # the plain one
        source, target, labels = torch.randint(3, 300, (3, 2, 16)).to(device)
        segments = torch.tensor([[1] * 9 + [2] * 7] * 2).to(device)
        packing = {"segment_ids": segments, "decoder_segment_ids": segments}
        loss = model(source, decoder_input_ids=target, labels=labels, **packing).loss
        results = [loss.detach(), *torch.autograd.grad(loss, list(model.parameters()))]
        found = model.eval().generate(source, max_new_tokens=4, return_dict_in_generate=True)
    return results, found.sequences_scores


def memory_of(device: torch.device) -> int:
    """A GPU's, in bytes. A Mac shares it with the CPU."""
    if device.type == "mps":
        return torch.mps.recommended_max_memory()
    return torch.cuda.get_device_properties(device).total_memory


def is_out_of_memory(error: BaseException) -> bool:
    """MPS, the CUDA driver and the compiler each say so in an error of another class."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
