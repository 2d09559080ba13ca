"""Checks that the fast path learns what the plain one does.

    python benchmarks/same_loss.py --train train.en train.de --valid val.en val.de

One script is run under Seq2SeqTrainer (padded batches, whole logits) and VanillaTrainer, for a few seeds. Every
result is scored by the plain forward pass in fp32.
"""

import argparse
import tempfile

import torch
from transformers import DataCollatorForSeq2Seq, PrinterCallback, Seq2SeqTrainer, Seq2SeqTrainingArguments, set_seed

from modeling_vanilla import VanillaConfig, VanillaForConditionalGeneration, VanillaTrainer
from modeling_vanilla.data.cleaning import clean
from modeling_vanilla.data.corpus import Corpus
from modeling_vanilla.data.encoding import encode
from modeling_vanilla.data.tokenizer import train_tokenizer
from modeling_vanilla.training.trainer.arguments import has_fast_bf16

SIZE = {"encoder_layers": 2, "decoder_layers": 2, "d_model": 64, "d_ff": 256, "num_heads": 4}


def validation_loss(trainer_class, seed, tokenizer, train, valid, folder):
    set_seed(seed)
    model = VanillaForConditionalGeneration(VanillaConfig(vocab_size=len(tokenizer), **SIZE))
    collator, on_cpu = DataCollatorForSeq2Seq(tokenizer), not torch.cuda.is_available()
    settings = {"per_device_train_batch_size": 64, "num_train_epochs": 2, "learning_rate": 4e-3, "warmup_steps": 100}
    settings |= {"save_strategy": "no", "disable_tqdm": True, "use_cpu": on_cpu, "bf16": has_fast_bf16(on_cpu)}
    trainer = trainer_class(model, Seq2SeqTrainingArguments(folder, seed=seed, **settings), collator, train)
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    plain = VanillaForConditionalGeneration(model.config).eval()
    plain.load_state_dict(model.state_dict())
    with torch.no_grad():
        return plain(**collator(valid.to_list())).loss.item()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--train", nargs="+", required=True, metavar="FILE")
    parser.add_argument("--valid", nargs="+", required=True, metavar="FILE")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        train, valid = (clean(Corpus(files), folder)[0] for files in (args.train, args.valid))
        tokenizer = train_tokenizer(train, 2000)
        train, valid = (encode(pairs, tokenizer, folder) for pairs in (train, valid))
        for kind in (VanillaTrainer, Seq2SeqTrainer):
            losses = [validation_loss(kind, seed, tokenizer, train, valid, folder) for seed in range(args.seeds)]
            print(kind.__name__, *(f"{loss:.3f}" for loss in losses), flush=True)


if __name__ == "__main__":
    main()
