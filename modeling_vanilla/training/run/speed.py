"""How fast this machine trains a model of a given size: a few real steps on made-up pairs."""

import time
from copy import deepcopy
from typing import Any

import torch

from ...acceleration.step_check import kept_random_numbers
from ...model.configuration_transformer import VanillaConfig
from ...model.modeling_transformer import VanillaForConditionalGeneration
from ..trainer.arguments import UNLIMITED_STEPS, mixed_dtype
from ..trainer.cpu_kernels import kernel_forward
from ..trainer.muon import MuonAdamW
from ..trainer.packed_forward import PackedForward
from ..trainer.speedups import compiling_pays, tuned

CPU_TOKENS, GPU_TOKENS = 2048, 8192  # a step
SENTENCE_LENGTH = 16
SECONDS = 0.5  # of timed steps, for each size
KEPT_UP = 0.9  # of the best step's speed, by a run that also loads, validates and saves


class Speedometer:
    """Gives the target tokens a second of all the processes. Only the first one measures."""

    def __init__(self, args: Any) -> None:
        self.args = args
        self.known: dict[tuple[Any, ...], float] = {}

    def __call__(self, config: VanillaConfig) -> float:
        names = ("encoder_layers", "decoder_layers", "d_model", "d_ff", "decoder_d_ff", "num_heads", "vocab_size")
        if (size := tuple(getattr(config, name) for name in names)) not in self.known:
            with kept_random_numbers(self.args.device):
                self.known[size] = tokens_per_second(deepcopy(config), self.args)
        return self.known[size] * self.args.world_size / (2 if self.args.r_drop else 1)


def tokens_per_second(config: VanillaConfig, args: Any) -> float:
    device, dtype = args.device, mixed_dtype(args)
    batch = {name: ids.to(device) for name, ids in made_up_batch(config, device).items()}
    model = VanillaForConditionalGeneration(config).to(device).train()
    model.forward = torch.autocast(device.type, dtype, enabled=dtype is not None)(model.forward)
    optimizer = MuonAdamW(model, 0.1, dtype, lr=1e-4)
    if device.type == "cpu":
        steps = args.max_steps if args.max_steps > 0 else UNLIMITED_STEPS
        forward = kernel_forward(model, args, steps * (args.batch_tokens or CPU_TOKENS))
    else:
        shape = (*batch["input_ids"].shape, batch["labels"].shape[1])
        is_replayed = compiling_pays(args, UNLIMITED_STEPS, args.max_minutes)
        forward = PackedForward(model, dtype or model.dtype, [shape] if is_replayed else [])
        forward.compiled.compiles = False  # that would take half a minute. The run's own is paid out of its gain.
    tokens = batch["labels"].numel()

    def timed_step() -> float:
        began = time.perf_counter()
        loss = model(**batch, num_items_in_batch=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()  # which waits for a GPU
        return time.perf_counter() - began

    with tuned(model, forward):
        timed_step()
        seconds = [timed_step()]
        while sum(seconds) < SECONDS and len(seconds) < 10:
            seconds.append(timed_step())
    return KEPT_UP * tokens / min(seconds)  # a passing disturbance only ever slows a step


def made_up_batch(config: VanillaConfig, device: torch.device) -> dict[str, torch.Tensor]:
    """Full rows of three pairs each."""
    length = min(SENTENCE_LENGTH, max(config.position_limit // 3, 1))
    rows = (CPU_TOKENS if device.type == "cpu" else GPU_TOKENS) // (3 * length)
    ids = torch.randint(min(config.vocab_size, config.source_vocab_size or config.vocab_size), (rows, 3 * length))
    segments = torch.arange(1, 4).repeat_interleave(length).repeat(rows, 1)
    tokens = dict.fromkeys(("input_ids", "decoder_input_ids", "labels"), ids)
    return tokens | dict.fromkeys(("segment_ids", "decoder_segment_ids"), segments)
