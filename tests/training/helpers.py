"""Small runs, in this process or in real ones."""

import multiprocessing
import os
import socket
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from safetensors.torch import load_file
from transformers import AutoTokenizer, TrainerCallback

from modeling_vanilla import VanillaTrainer, VanillaTrainingArguments
from modeling_vanilla.training import run
from tests.toy_translator import toy_pairs
from tests.toys import random_sentences, toy_model

SMALL = {"encoder_layers": 1, "decoder_layers": 1, "d_model": 32, "d_ff": 32, "num_heads": 2, "batch_tokens": 256}

# Children are forked from a server that has done the imports, so each starts at once.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["tests.training.helpers", "modeling_vanilla.training.run"])


def uneven_pairs(count=60):
    lengths = np.random.default_rng(0).integers(2, 14, (2, count))
    sides = (random_sentences(side, seed=seed) for seed, side in enumerate(lengths))
    return [{"input_ids": source, "labels": target} for source, target in zip(*sides, strict=True)]


def small_trainer(folder, model=None, callbacks=(), **settings):
    settings = {"batch_tokens": 160, "bf16": False, "use_cpu": True, "learning_rate": 0.01, **settings}
    args = VanillaTrainingArguments(str(folder), **settings)
    model, pairs = model or toy_model(), uneven_pairs()
    return VanillaTrainer(model, args, train_dataset=pairs, eval_dataset=pairs[:11], callbacks=list(callbacks))


class Gradients(TrainerCallback):
    """Records the raw gradient of each step, which Adam and clipping would rescale."""

    def __init__(self):
        self.steps = []

    def on_pre_optimizer_step(self, args, state, control, model, **kwargs):
        self.steps.append(torch.cat([weight.grad.flatten() for weight in model.parameters()]))


def gradients_of(folder, model=None, callbacks=(), **settings):
    gradients, model = Gradients(), model or toy_model(dropout=0.0)
    settings = {"max_steps": 4, "gradient_accumulation_steps": 2, "max_grad_norm": 0, "optim": "sgd", **settings}
    small_trainer(folder, model, [gradients, *callbacks], eval_strategy="epoch", **settings).train()
    return [step.cpu() for step in gradients.steps]


class AtStep(TrainerCallback):
    def __init__(self, step, action):
        self.step, self.action = step, action

    def on_step_begin(self, args, state, control, **kwargs):
        if state.global_step + 1 == self.step:
            self.action()


def write_corpus(folder, name="train", pairs=None):
    files = [Path(folder, f"{name}.{language}") for language in ("en", "de")]
    for file, lines in zip(files, zip(*(pairs or toy_pairs()[:200]), strict=True), strict=True):
        file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return [str(file) for file in files]


def run_options(folder, name="model", **overrides):
    files = [str(Path(folder, f"train.{language}")) for language in ("en", "de")]
    options = {"train": files, "source_lang": "en", "target_lang": "de", "output_dir": str(Path(folder, name))}
    return {**options, **SMALL, "max_steps": 12, "bf16": False, "use_cpu": True, **overrides}


def trained_on(**options):
    """The pairs of an epoch of this run, read back from their ids. The run stops before its final model trains."""

    def fit(recipe, start, prepared, folder):
        if recipe.output_dir != options["output_dir"]:
            return real_fit(recipe, start, prepared, folder)
        tokenizer = AutoTokenizer.from_pretrained(folder.tokenizer)
        rows.extend(tuple(tokenizer.decode(ids[:-1]) for ids in row.values()) for row in prepared.train)
        raise KeyboardInterrupt

    rows, real_fit = [], run.fit
    with mock.patch.object(run, "fit", fit), suppress(KeyboardInterrupt):
        run.train(**options)
    return rows


def as_arguments(options):
    words = ([f"--{name}".replace("_", "-"), *np.atleast_1d(value)] for name, value in options.items())
    return [str(word) for option in words for word in option]


def assert_same_weights(one, other):
    torch.testing.assert_close(*(load_file(Path(each, "model.safetensors")) for each in (one, other)), rtol=0, atol=0)


def files_holding(folder, texts):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return [file for file in files if any(text.encode() in file.read_bytes() for text in texts)]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def as_rank(environment, work, arguments):
    os.environ.update(environment)
    work(*arguments)


def run_ranks(count, work, *arguments, machines=1):
    """Runs `work` in processes that meet over loopback, as torchrun would start them. Returns their exit codes."""
    shared = {"WORLD_SIZE": count, "LOCAL_WORLD_SIZE": count // machines, "MASTER_ADDR": "127.0.0.1"}
    shared |= {"MASTER_PORT": free_port(), "OMP_NUM_THREADS": 1}
    processes = []
    for rank in range(count):
        environment = {**shared, "RANK": rank, "LOCAL_RANK": rank % (count // machines)}
        environment = {name: str(value) for name, value in environment.items()}
        processes.append(PROCESSES.Process(target=as_rank, args=(environment, work, arguments)))
        processes[-1].start()
    for process in processes:
        process.join(900)
        process.kill()
    return [process.exitcode for process in processes]
