"""One contender of training.py, in its own process."""

import json
import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

SEED = 0


def load_pairs(job):
    from datasets import load_from_disk

    return load_from_disk(Path(job.data, "pairs"))


def our_config(job):
    from modeling_vanilla import VanillaConfig

    return VanillaConfig.from_preset(job.preset, vocab_size=job.vocab_size)


def our_model(job):
    from modeling_vanilla import VanillaForConditionalGeneration

    return VanillaForConditionalGeneration(our_config(job))


def marian_model(job):
    from transformers import MarianConfig, MarianMTModel

    ours = our_config(job)
    shared = ("vocab_size", "d_model", "encoder_layers", "decoder_layers", "dropout", "scale_embedding")
    settings = {name: getattr(ours, name) for name in (*shared, "pad_token_id", "decoder_start_token_id")}
    for side in ("encoder", "decoder"):
        settings |= {f"{side}_attention_heads": ours.num_heads, f"{side}_ffn_dim": ours.d_ff}
    settings |= {"decoder_vocab_size": ours.vocab_size, "activation_function": "relu"}
    return MarianMTModel(MarianConfig(**settings, attn_implementation=job.attention))


def collator_for(job, model):
    from transformers import DataCollatorForSeq2Seq, PreTrainedTokenizerFast

    return DataCollatorForSeq2Seq(PreTrainedTokenizerFast.from_pretrained(Path(job.data, "tokenizer")), model)


def hardware_settings(job):
    import torch

    from modeling_vanilla.training.trainer.arguments import has_fast_bf16, has_only_fp16

    on_cpu, is_mixed = not torch.cuda.is_available(), job.precision == "auto"
    return {"use_cpu": on_cpu, "bf16": is_mixed and has_fast_bf16(on_cpu), "fp16": is_mixed and has_only_fp16()}


class Stopwatch:
    """Counts the target tokens of the steps that follow the warm-up."""

    def __init__(self, job):
        self.job, self.steps, self.labels = job, 0, []

    def now(self):
        import torch

        if torch.cuda.is_available():
            torch.cuda.synchronize()
        return time.time()

    def step_done(self, labels):
        self.steps += 1
        if self.steps == 1:
            self.first_step = self.now() - self.job.started
        if self.steps == self.job.warm_steps:
            self.began = self.now()
        elif self.steps > self.job.warm_steps:
            self.labels.append(labels)
        if self.steps == self.job.warm_steps + self.job.steps:
            self.seconds = self.now() - self.began

    def figures(self):
        import torch

        tokens = sum(int((labels != -100).sum()) for labels in self.labels)
        on_cpu = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        return {
            "speed": tokens / self.seconds,
            "fill": tokens / sum(labels.numel() for labels in self.labels),
            "peak": torch.cuda.max_memory_reserved() if torch.cuda.is_available() else on_cpu,
            "first_step": self.first_step,
        }


def time_trainer(job, trainer_class, arguments_class, model, **settings):
    from transformers import TrainerCallback

    watch, seen = Stopwatch(job), []

    class Timed(trainer_class):
        def training_step(self, model, inputs, num_items_in_batch=None):
            seen.append(inputs["labels"].clone())
            return super().training_step(model, inputs, num_items_in_batch)

    class Tick(TrainerCallback):
        def on_step_end(self, args, state, control, **kwargs):
            watch.step_done(seen.pop())
            control.should_training_stop = watch.steps == job.warm_steps + job.steps

    # These are the first steps of a run as long as the paper's, so that it compiles what such a run would.
    args = arguments_class(job.scratch, max_steps=100_000, save_strategy="no", seed=SEED, **settings)
    Timed(model, args, collator_for(job, model), load_pairs(job), callbacks=[Tick()]).train()
    return watch.figures()


def ours(job, **settings):
    from modeling_vanilla import VanillaTrainer, VanillaTrainingArguments

    settings |= {"batch_tokens": job.batch_tokens, **hardware_settings(job)}
    return time_trainer(job, VanillaTrainer, VanillaTrainingArguments, our_model(job), **settings)


def ours_with_torchs_products(job):
    """As on an Intel processor, where the kernels leave the matrix products to torch."""
    from modeling_vanilla.acceleration.cpu.training import products, stand_ins

    products.beats_torch = stand_ins.beats_torch = lambda dtype: False
    return ours(job)


def stock(job, make_model=marian_model):
    """Random batches, as in transformers' translation example, of a size that pads to about the token budget."""
    import numpy as np
    from transformers import Seq2SeqTrainer, Seq2SeqTrainingArguments

    lengths = np.array([len(labels) for labels in load_pairs(job)["labels"]])
    longest_of = lambda size: np.quantile(lengths, size / (size + 1))  # noqa: E731
    size = next(size for size in range(1, 10**5) if size * longest_of(size) >= job.batch_tokens)
    settings = {"per_device_train_batch_size": size, "label_smoothing_factor": 0.1, **hardware_settings(job)}
    return time_trainer(job, Seq2SeqTrainer, Seq2SeqTrainingArguments, make_model(job), **settings)


def token_batches(pairs, batch_tokens):
    """Pairs of like length together, up to the budget with their padding, in random order."""
    import random

    def width(pair):
        return max(len(pair["input_ids"]), len(pair["labels"]))

    batches = [[]]
    for pair in sorted(pairs, key=lambda pair: (width(pair), len(pair["labels"]))):
        if batches[-1] and (len(batches[-1]) + 1) * width(pair) > batch_tokens:
            batches.append([])
        batches[-1].append(pair)
    random.Random(SEED).shuffle(batches)
    return batches


def bucketed(job, compiled=False):
    """Marian at its best: a bare loop on ready-made batches, with torch's own smoothed loss and fused Adam."""
    import torch

    hardware = hardware_settings(job)
    device = "cpu" if hardware["use_cpu"] else "cuda"
    model = marian_model(job).to(device).train()
    collate, optimizer = collator_for(job, model), torch.optim.AdamW(model.parameters(), 5e-5, fused=True)
    steps = job.warm_steps + job.steps
    batches = [
        collate(batch).to(device) for batch in token_batches(load_pairs(job).to_list(), job.batch_tokens)[:steps]
    ]

    def loss_of(labels, **inputs):
        logits = model(**inputs, use_cache=False).logits
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), label_smoothing=0.1)

    loss_of = torch.compile(loss_of, dynamic=True) if compiled else loss_of
    watch, scaler = Stopwatch(job), torch.amp.GradScaler(device, enabled=hardware["fp16"])
    dtype = torch.float16 if hardware["fp16"] else torch.bfloat16
    for step in range(steps):
        batch = batches[step % len(batches)]
        with torch.autocast(device, dtype, enabled=hardware["bf16"] or hardware["fp16"]):
            loss = loss_of(**batch)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        watch.step_done(batch["labels"])
    return watch.figures()


def eole(job):
    """Eole's own command and its own report of target tokens a second. Needs `pip install eole`."""
    import torch

    folder, pairs, config = Path(job.scratch), load_pairs(job), our_config(job)
    for column in ("input_ids", "labels"):  # Eole appends its own </s>
        (folder / column).write_text("".join(" ".join(f"t{i}" for i in ids[:-1]) + "\n" for ids in pairs[column]))
    (folder / "vocab").write_text("".join(f"t{i}\t1\n" for i in range(3, job.vocab_size)))
    on_gpu = torch.cuda.is_available()
    training = {"model_path": str(folder / "model"), "keep_checkpoint": 0, "save_checkpoint_steps": 0}
    training |= {"train_steps": job.warm_steps + job.steps, "gpu_ranks": [0] if on_gpu else [], "num_workers": 3}
    training |= {"batch_type": "tokens", "batch_size": job.batch_tokens, "normalization": "tokens"}
    training |= {"batch_size_multiple": 8, "bucket_size": 262144, "compute_dtype": "bf16", "use_amp": False}
    training |= {"optim": "adam", "learning_rate": 5e-5, "max_grad_norm": 0, "label_smoothing": 0.1}
    training |= {"dropout": [config.dropout], "attention_dropout": [0.0], "self_attn_backend": "pytorch"}
    model = {"architecture": "transformer", "layers": config.encoder_layers, "hidden_size": config.d_model}
    model |= {"heads": config.num_heads, "transformer_ff": config.d_ff, "mlp_activation_fn": "relu"}
    model |= {"share_embeddings": True, "share_decoder_embeddings": True}
    model["embeddings"] = {"word_vec_size": config.d_model, "position_encoding_type": "SinusoidalInterleaved"}
    settings = {"seed": SEED, "report_every": job.warm_steps, "training": training, "model": model}
    settings |= {"src_vocab": str(folder / "vocab"), "share_vocab": True, "vocab_size_multiple": 8}
    settings |= {"src_vocab_size": job.vocab_size, "tgt_vocab_size": job.vocab_size}
    settings["data"] = {"corpus": {"path_src": str(folder / "input_ids"), "path_tgt": str(folder / "labels")}}
    (folder / "eole.yaml").write_text(json.dumps(settings).replace("5e-05", "0.00005"))

    command = [
        sys.executable,
        "-c",
        "from eole.bin.main import main; main()",
        "train",
        "--config",
        folder / "eole.yaml",
    ]
    speeds, first_report = [], None
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        for line in process.stdout:
            print(line, end="", file=sys.stderr)
            if match := re.search(r"/ *(\d+) tok/s", line):
                speeds.append(int(match[1]))
                first_report = first_report or time.time() - job.started
    if process.returncode:
        sys.exit(process.returncode)
    return {"speed": sum(speeds[1:]) / len(speeds[1:]), "fill": None, "peak": None, "first_step": first_report}


CONTENDERS = {
    "ours": ours,
    "ours-torch-products": ours_with_torchs_products,
    "ours-plain": lambda job: ours(job, compile_layers=False),
    "stock": stock,
    "stock-on-ours": lambda job: stock(job, our_model),
    "bucketed": bucketed,
    "compiled": lambda job: bucketed(job, compiled=True),
    "eole": eole,
}

if __name__ == "__main__":
    job = SimpleNamespace(**json.loads(sys.argv[2]))
    Path(job.scratch, "figures.json").write_text(json.dumps(CONTENDERS[sys.argv[1]](job)))
