"""The three engines that decoding.py compares. Each runs in a process of its own, which imports only what it needs."""

import os
import resource
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

OPUS_MT = {
    "vocab_size": 65001,
    "activation": "swish",
    "attention_bias": True,
    "output_bias": True,
    "sinusoid_layout": "marian",
}


@dataclass(frozen=True)
class Job:
    """Lines of text if `texts`; otherwise token ids, with each batch's output forced to its median source length."""

    name: str
    sentences: list
    beams: int = 4
    ngram: int = 0  # no n-gram of this size may repeat
    texts: bool = False


def batches(sources, size):
    """Longest first. Yields the indices and the sources of each batch."""
    order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
    for start in range(0, len(order), size):
        yield order[start : start + size], [sources[index] for index in order[start : start + size]]


def batch_sizes(job, device):
    count = len(job.sentences)
    if count <= 64:
        return [count]
    return sorted({min(size, count) for size in ((256, 512, 1024) if device == "cuda" else (32, 64, 128))})


class Engine:
    def __init__(self, folder, device, precision, threads):
        from tokenizers import Tokenizer

        self.device, self.precision, self.threads = device, precision, threads
        self.tokenizer = Tokenizer.from_file(str(folder / "vanilla" / "tokenizer.json"))
        self.load(folder)

    def settings(self, job):
        """The ways to run `job`, of which the fastest counts."""
        return batch_sizes(job, self.device)

    def encode(self, job):
        return [line.ids for line in self.tokenizer.encode_batch_fast(job.sentences)] if job.texts else job.sentences


class Generate(Engine):
    """What we and Marian have in common: `model.generate()` on padded batches."""

    options = {}

    def place(self, model):
        import torch

        torch.set_num_threads(self.threads)
        self.model = model.to(self.device).eval()

    def run(self, job, size):
        import torch

        sources, pad = self.encode(job), self.model.config.pad_token_id
        outputs = [None] * len(sources)
        for indices, batch in batches(sources, size):
            ids = torch.tensor(
                [[*source, *[pad] * (len(batch[0]) - len(source))] for source in batch], device=self.device
            )
            length = median_low(map(len, batch))
            lengths = (
                {"max_new_tokens": len(batch[0]) + 50}
                if job.texts
                else {"min_new_tokens": length, "max_new_tokens": length}
            )
            found = self.model.generate(
                ids,
                attention_mask=(ids != pad).long(),
                num_beams=job.beams,
                max_length=None,
                no_repeat_ngram_size=job.ngram,
                **lengths,
                **self.options,
            )
            for index, output in zip(indices, found[:, 1:].tolist(), strict=True):
                outputs[index] = output
        return self.tokenizer.decode_batch(outputs) if job.texts else outputs


class Vanilla(Generate):
    def load(self, folder):
        from modeling_vanilla import Translator

        self.translator = Translator.from_pretrained(folder / "vanilla", self.device, self.precision)
        self.options = {"precision": self.precision}
        self.place(self.translator.model)

    def settings(self, job):
        return ["its defaults"] if job.texts else super().settings(job)

    def run(self, job, size):
        if job.texts:
            return self.translator(job.sentences, split_sentences=False, num_beams=job.beams)
        return super().run(job, size)


class Marian(Generate):
    def load(self, folder):
        import torch
        from transformers import MarianMTModel

        dtype = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}[self.precision]
        self.place(MarianMTModel.from_pretrained(folder / "marian", dtype=dtype))


class CTranslate2(Engine):
    def load(self, folder):
        import ctranslate2

        compute_type = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16", "int8": "int8"}[self.precision]
        self.tokens = {index: token for token, index in self.tokenizer.get_vocab().items()}
        self.ids, self.translators = self.tokenizer.get_vocab(), {}
        self.open = lambda workers: ctranslate2.Translator(
            str(folder / "ctranslate2"),
            self.device,
            compute_type=compute_type,
            inter_threads=workers,
            intra_threads=self.threads // workers,
        )
        self.translators[1] = self.open(1)

    def settings(self, job):
        """All threads on one batch or, on a CPU, each on a batch of its own. Even one sentence may prefer that."""
        count, sizes = len(job.sentences), batch_sizes(job, self.device)
        if self.device == "cuda" or self.threads == 1:
            return [(size, 1) for size in sizes]
        share = -(-count // self.threads)
        shares = sorted({min(size, share) for size in (16, *sizes)})
        if self.threads not in self.translators:
            self.translators[self.threads] = self.open(self.threads)
        return [(size, 1) for size in sizes] + [(size, self.threads) for size in shares]

    def run(self, job, setting):
        (size, workers), sources = setting, self.encode(job)
        pending = {}
        for indices, batch in batches(sources, size):
            length = median_low(map(len, batch))
            results = self.translators[workers].translate_batch(
                [[self.tokens[index] for index in source] for source in batch],
                asynchronous=True,
                beam_size=job.beams,
                no_repeat_ngram_size=job.ngram,
                length_penalty=0.6,
                min_decoding_length=1 if job.texts else length,
                max_decoding_length=len(batch[0]) + 50 if job.texts else length,
            )
            pending.update(zip(indices, results, strict=True))
        outputs = [[self.ids[token] for token in pending[index].result().hypotheses[0]] for index in sorted(pending)]
        return self.tokenizer.decode_batch(outputs) if job.texts else outputs


ENGINES = {"vanilla": Vanilla, "ctranslate2": CTranslate2, "marian": Marian}
engine = None  # this process's


def start(name, folder, device, precision, threads):
    global engine
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    engine = ENGINES[name](Path(folder), device, precision, threads)


def settings(job):
    return engine.settings(job)


def timed(job, setting):
    """Seconds, and the outputs. These are read back to the host, so a GPU has finished."""
    began = time.perf_counter()
    outputs = engine.run(job, setting)
    return time.perf_counter() - began, outputs


def peak_memory():
    """In MiB: the process's, and what torch reserved on the GPU, if it did."""
    host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    on_gpu = engine.device == "cuda" and isinstance(engine, Generate)
    return host, sys.modules["torch"].cuda.max_memory_reserved() / 2**20 if on_gpu else None


def has_gpu():
    import torch

    return torch.cuda.is_available()


def export(folder, model_folder, preset, lines):
    """Writes one model in the three formats: a trained one, or a preset with random weights and a word vocabulary."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
    from transformers import PreTrainedTokenizerFast

    from modeling_vanilla import VanillaConfig, VanillaForConditionalGeneration
    from modeling_vanilla.export.ctranslate2 import export_ctranslate2
    from modeling_vanilla.export.marian import export_marian
    from modeling_vanilla.pretrained.loading import load

    if model_folder:
        model, tokenizer = load(model_folder)
    else:
        torch.manual_seed(0)
        model = VanillaForConditionalGeneration(
            VanillaConfig(**OPUS_MT) if preset == "opus-mt" else VanillaConfig.from_preset(preset)
        ).eval()
        words, size = Tokenizer(models.WordLevel(unk_token="<unk>")), model.config.vocab_size
        words.pre_tokenizer = pre_tokenizers.Whitespace()
        trainer = trainers.WordLevelTrainer(
            vocab_size=size, special_tokens=["</s>", "<pad>", "<s>", "<unk>"], show_progress=False
        )
        words.train_from_iterator([*lines, *lines, *(f"filler{index}" for index in range(size))], trainer)
        words.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 0)])
        tokenizer = PreTrainedTokenizerFast(
            tokenizer_object=words, eos_token="</s>", pad_token="<pad>", bos_token="<s>"
        )
    export_ctranslate2(model, tokenizer, folder / "ctranslate2")
    export_marian(model, tokenizer, folder / "marian")
    model.save_pretrained(folder / "vanilla")
    tokenizer.save_pretrained(folder / "vanilla")
