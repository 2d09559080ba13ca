"""Chooses whatever the recipe leaves open, from the size of the corpus, the budget and the machine."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

import torch

from ...acceleration.devices import memory_of
from ...languages import is_translator
from ...model.configuration_transformer import PRESETS, VanillaConfig
from ...model.loss import GPU_CHUNK
from ..trainer.conflicts import REPLACES
from .recipe import BUDGET, Recipe
from .speed import Speedometer

BYTES_PER_TOKEN = 4.3  # roughly, for sizing before there is a tokenizer
SWAPS = 0.03


def shape(layers: int, d_model: int, d_ff: int, heads: int = 4) -> dict[str, int]:
    return {"encoder_layers": layers, "decoder_layers": layers, "d_model": d_model, "d_ff": d_ff, "num_heads": heads}


SIZES = [
    *(shape(2, 128, 256), shape(3, 128, 384), shape(4, 128, 512), shape(4, 192, 768)),
    *(shape(4, 256, 1024), PRESETS["small"], shape(6, 384, 1536, 6), shape(6, 512, 2048, 8), shape(6, 1024, 4096, 16)),
]


@dataclass(frozen=True)
class Machine:
    is_gpu: bool
    flops: float  # sustained in training, over all processes; a rough guess, but the same one every time
    measure: Callable[[VanillaConfig], float] | None = None  # target tokens a second, if the budget is in minutes

    @classmethod
    def of(cls, args: Any) -> "Machine":
        """Only a timed run is measured. Any other must get the same plan every time."""
        if is_gpu := args.device.type != "cpu":
            flops = 1e14 if args.bf16 else 1.5e13 if args.fp16 else 5e12
        else:
            flops = torch.get_num_threads() ** 0.8 * (1.3e11 if args.bf16 else 5e10)
        return cls(is_gpu, args.world_size * flops, Speedometer(args) if args.max_minutes else None)

    def tokens_per_second(self, config: VanillaConfig) -> float:
        if self.measure:
            return self.measure(config)
        speed = self.flops / (6 * (layer_parameters(config) + config.vocab_size * config.d_model))
        return min(speed, 1e6) if self.is_gpu else speed  # a small model cannot keep a GPU busy


@dataclass
class Plan:
    regularisation: dict[str, float]
    training: dict[str, Any]
    average_last: int
    # The defaults of these are what a plan of format 1, which lacks them, meant.
    swaps: float = 0.0  # tokens of swapped pairs for each token of the corpus
    chooses_length_penalty: bool = False


def layer_parameters(config: VanillaConfig) -> int:
    attention, width = 4 * config.d_model**2, 2 * config.d_model
    encoder, decoder = attention + width * config.d_ff, 2 * attention + width * (config.decoder_d_ff or config.d_ff)
    return encoder * config.encoder_layers + decoder * config.decoder_layers


def tokens_to_train(recipe: Recipe, config: VanillaConfig, corpus_tokens: float, machine: Machine) -> float:
    """About how many target tokens the run will see."""
    given, limits = recipe.training, []
    if "max_steps" in given:
        limits.append(given["max_steps"] * given.get("batch_tokens", 8192 if machine.is_gpu else 2048))
    elif "num_train_epochs" in given:
        limits.append(given["num_train_epochs"] * corpus_tokens)
    if "max_minutes" in given:
        limits.append(60 * given["max_minutes"] * machine.tokens_per_second(config))
    if limits:
        return min(limits)
    epochs = 10 if recipe.model else min(max(40 * (corpus_tokens / 1e6) ** -0.2, 15), 100)
    return min(epochs * corpus_tokens, (12 if machine.is_gpu else 3) * 3600 * machine.tokens_per_second(config))


def student_sizes(teacher: VanillaConfig) -> list[dict[str, int]]:
    """The encoder runs once and the decoder for each token, so layers move to the encoder (Kasai et al., 2021)."""
    sizes = [
        {
            **size,
            "encoder_layers": size["encoder_layers"] * 3 // 2,
            "decoder_layers": max(size["decoder_layers"] // 3, 1),
        }
        for size in SIZES
    ]
    most = layer_parameters(teacher) / 2
    return [size for size in sizes if layer_parameters(VanillaConfig(**size)) <= most] or sizes[:1]


def choose_size(
    recipe: Recipe, corpus_bytes: int, machine: Machine, teacher: VanillaConfig | None = None
) -> dict[str, Any]:
    """The largest model that the corpus can feed and the budget can train, and its vocabulary."""
    corpus_tokens = corpus_bytes / 2 / BYTES_PER_TOKEN

    def with_vocabulary(size: dict[str, Any]) -> dict[str, Any]:
        d_model = {"d_model": VanillaConfig.d_model, **size, **recipe.config}["d_model"]
        pieces = min(max(2 * math.sqrt(corpus_bytes), 2000), 4 * abs(d_model) ** 1.5, 37000)
        return {**size, "vocab_size": max(round(pieces / 1000), 1) * 1000, **recipe.config}

    def fits(size: dict[str, Any]) -> bool:
        config = VanillaConfig(**size, vocab_size=max(with_vocabulary(size)["vocab_size"], 1000))
        parameters = layer_parameters(config)
        is_fed = parameters <= max(4e6 * (corpus_tokens / 1e6) ** 0.6, 1e6)
        return is_fed and tokens_to_train(recipe, config, corpus_tokens, machine) >= min(5 * parameters, 4e9)

    if recipe.preset:
        return with_vocabulary(PRESETS[recipe.preset])
    smallest, *others = student_sizes(teacher) if teacher else SIZES
    return with_vocabulary([smallest, *takewhile(fits, others)][-1])  # upwards: a large one is slow to measure


def choose_plan(recipe: Recipe, config: VanillaConfig, corpus_tokens: int, valid_tokens: int, machine: Machine) -> Plan:
    given = recipe.training
    tokens = tokens_to_train(recipe, config, corpus_tokens, machine)
    batch_tokens = given.get("batch_tokens") or choose_batch(recipe, tokens, corpus_tokens, machine)
    is_counted = "max_steps" in given and "max_minutes" not in given
    steps = given["max_steps"] if is_counted else math.ceil(tokens / batch_tokens)
    steps = min(steps, given.get("max_steps", steps))
    # A validation costs about as much as training on its tokens; these take at most 3% of the run.
    validations = min(max(int(0.03 * tokens / valid_tokens), 1), 20)

    is_muon = given.get("muon", given.keys().isdisjoint(REPLACES["muon"]) and given.get("schedule") != "paper")
    chosen: dict[str, Any] = {"muon": is_muon, "eval_steps": math.ceil(steps / validations)}
    if "per_device_train_batch_size" not in given and not given.get("auto_find_batch_size"):
        chosen["batch_tokens"] = batch_tokens
    if "max_minutes" in given:  # a share of the budget, since the number of steps is only a guess
        chosen["eval_steps"] = 1 / max(validations, 2)
    if "lr_scheduler_type" not in given:
        chosen["schedule"] = "trapezoid"
    if given.get("schedule") == "paper":
        chosen["warmup_steps"] = 4000
    else:
        chosen["warmup_steps"] = min(max(steps // (25 if is_muon else 10), 1), 4000)
        chosen["learning_rate"] = choose_rate(recipe, config, is_muon)
        if is_muon and not recipe.model:
            chosen["weight_decay"] = choose_weight_decay(given.get("learning_rate", chosen["learning_rate"]), steps)
    if given.keys().isdisjoint(BUDGET):
        chosen.update(max_steps=steps, plateau_patience=2)
    regularisation = {"dropout": choose_dropout(config, tokens, corpus_tokens)}
    if recipe.model or "dropout" in recipe.config:
        regularisation = {}
    swaps = SWAPS * is_translator(config) if recipe.swaps is None else recipe.swaps
    return Plan(regularisation, chosen, recipe.average_last or 3, swaps, recipe.gnmt_alpha is None)


def choose_batch(recipe: Recipe, tokens: float, corpus_tokens: int, machine: Machine) -> int:
    """A few thousand steps suit a short run. Long ones reach the paper's batch."""
    if "max_steps" in recipe.training:
        wanted = 8192.0 if machine.is_gpu else 2048.0
    else:
        wanted = max(0.75 * math.sqrt(tokens), 4096 if machine.is_gpu else 512)
    return min(2 ** round(math.log2(max(min(wanted, corpus_tokens / 8), 128))), 25000)


def choose_rate(recipe: Recipe, config: VanillaConfig, is_muon: bool) -> float:
    if recipe.model:
        return float(f"{1e-3 * min(128 / config.d_model, 1) ** 1.5:.1g}")
    return float(f"{4e-3 * min(128 / config.d_model, 1) ** (0.75 if is_muon else 1.25):.2g}")


def choose_weight_decay(rate: float, steps: int) -> float:
    """Weights forget an update in 1 / (rate x decay) steps. That is set to a fifth of the run, or 2 / rate if more."""
    return float(f"{5 / max(rate * steps, 10):.2g}")


def choose_dropout(config: VanillaConfig, tokens: float, corpus_tokens: int) -> float:
    """More for each time that the corpus is repeated, unless the model is too small to memorise it."""
    pressure = tokens / corpus_tokens * min(layer_parameters(config) / corpus_tokens / 3, 3) ** 0.5
    return next(
        rate for limit, rate in ((1, 0.0), (5, 0.05), (40, 0.1), (60, 0.2), (math.inf, 0.3)) if pressure < limit
    )


def micro_batches(config: VanillaConfig, batch_tokens: int, args: Any) -> int:
    """Into how many parts a process must cut its share of a step for memory's sake. The gradient is the same."""
    bytes_per_token = (60 if args.bf16 or args.fp16 else 120) * config.d_model
    bytes_per_token *= (config.encoder_layers + config.decoder_layers) * (2 if args.r_drop else 1)
    tokens = batch_tokens / args.world_size
    if args.device.type == "cpu":
        return math.ceil(tokens * bytes_per_token / 2**31)

    # Each weight is there with two moments and four gradients. A graph keeps its memory, so it gets half of the rest.
    memory, parameters = 0.9 * memory_of(args.device), layer_parameters(config) + config.vocab_size * config.d_model
    room = max(memory - 28 * parameters, memory / 4) / 2
    logit_bytes = (6 if args.bf16 else 14) * (2 if args.r_drop else 1)

    def need(tokens: float) -> float:
        return tokens * bytes_per_token + logit_bytes * min(tokens * config.vocab_size, GPU_CHUNK)

    return next(parts for parts in count(1) if need(tokens / parts) <= room)
