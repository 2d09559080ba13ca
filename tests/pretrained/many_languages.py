"""Small M2M100, NLLB and mBART checkpoints, made by transformers' classes, that know English and German."""

import io
from typing import NamedTuple

import sentencepiece
import torch
import transformers

from tests.pretrained.originals import ENGLISH, GERMAN, numbered, write_json
from tests.pretrained.published import MULTILINGUAL, scaled_down

SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]
TEXTS = {"en": ENGLISH[:4], "de": GERMAN[:4]}
WORDS = sorted({f"▁{word}" for text in ENGLISH + GERMAN for word in text.rstrip(".").split()})
LETTERS = sorted({*"".join(ENGLISH + GERMAN).replace(" ", "▁"), *"학생"})


class Original(NamedTuple):
    folder: object
    model: object
    tokenizer: object
    codes: dict  # the tokenizer's own for English and German

    def batch(self, source, target):
        self.tokenizer.src_lang, self.tokenizer.tgt_lang = self.codes[source], self.codes[target]
        return self.tokenizer(TEXTS[source], text_target=TEXTS[target], return_tensors="pt", padding=True)

    def generate(self, source, target, **options):
        """As the model's own card says to."""
        batch = self.batch(source, target)
        labels = batch.pop("labels")[0]
        if type(self.tokenizer) is transformers.MBartTokenizer:
            options["decoder_start_token_id"] = labels[labels != 1][-1].item()
        else:
            options["forced_bos_token_id"] = labels[0].item()
        return self.model.generate(**batch, **options)


def m2m100_tokenizer(files):
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(ENGLISH + GERMAN), model_writer=pieces, model_type="bpe", vocab_size=120, minloglevel=2
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=pieces.getvalue())
    vocab = write_json(files / "vocab.json", numbered([*SPECIALS, *processor.id_to_piece(list(range(3, 120)))]))
    (files / "pieces").write_bytes(pieces.getvalue())
    tokens = list(transformers.M2M100Tokenizer(vocab, str(files / "pieces")).lang_token_to_id)
    return transformers.M2M100Tokenizer(vocab, str(files / "pieces"), additional_special_tokens=tokens)


def tokenizer_of(name, files):
    if name.startswith("m2m100"):
        return m2m100_tokenizer(files), {"en": "en", "de": "de"}
    if name.startswith("nllb"):
        merges = list(dict.fromkeys((word[:end], word[end]) for word in WORDS for end in range(1, len(word))))
        vocab = numbered([*SPECIALS, *LETTERS, *map("".join, merges)])
        return transformers.NllbTokenizer(vocab, merges), {"en": "eng_Latn", "de": "deu_Latn"}
    module = (
        transformers.models.mbart50.tokenization_mbart50
        if "-50-" in name
        else transformers.models.mbart.tokenization_mbart
    )
    tokens = [*SPECIALS, *LETTERS, *WORDS, *module.FAIRSEQ_LANGUAGE_CODES, "<mask>"]
    kind = transformers.MBart50Tokenizer if "-50-" in name else transformers.MBartTokenizer
    return kind([(token, -1.0) for token in tokens]), {"en": "en_XX", "de": "de_DE"}


def multilingual(name, folder):
    settings, search, spare_rows = MULTILINGUAL[name]
    tokenizer, codes = tokenizer_of(name, folder.with_name("parts"))
    tokenizer.save_pretrained(folder)
    sizes = scaled_down(settings) | {"encoder_layers": 2, "decoder_layers": 2, "num_hidden_layers": 2}
    write_json(folder / "config.json", settings | sizes | {"vocab_size": len(tokenizer) + spare_rows})
    torch.manual_seed(0)
    model = transformers.AutoModelForSeq2SeqLM.from_config(transformers.AutoConfig.from_pretrained(folder)).eval()
    for weight in [*model.parameters(), getattr(model, "final_logits_bias", torch.zeros(1))]:
        weight.data.add_(0.05 * torch.randn_like(weight))  # so that leaving out a bias or a norm would show
    original = Original(folder, model, transformers.AutoTokenizer.from_pretrained(folder), codes)
    batches, optimizer = (
        [original.batch("en", "de"), original.batch("de", "en")],
        torch.optim.Adam(model.parameters(), 0.006),
    )
    for step in range(50):
        optimizer.zero_grad()
        batch = batches[step % 2]
        model(**batch | {"labels": batch.labels.where(batch.labels != 1, -100)}).loss.backward()
        optimizer.step()
    model.generation_config.update(**search, max_length=30)
    model.save_pretrained(folder)
    return original
