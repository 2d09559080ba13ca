"""Small Marian, FSMT and BART checkpoints, made by transformers' classes."""

import io
import json
from functools import cache, partial

import sentencepiece
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from tests.pretrained.published import PUBLISHED, scaled_down
from tests.toy_translator import sides, toy_pairs
from tests.toys import padded

ENGLISH, GERMAN = sides(toy_pairs()[:200])
SIZES = {"d_model": 16, "encoder_layers": 2, "decoder_layers": 1, "max_position_embeddings": 64}
SIZES |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "encoder_ffn_dim": 24, "decoder_ffn_dim": 24}


TRAINED = {}


def save(folder, model_class, config, tokenizer, **generation):
    """Every weight starts random, biases and norms too, so that leaving one out would show."""
    torch.manual_seed(0)
    model = model_class(config)
    if (key := config.to_json_string()) not in TRAINED:
        for name, weight in [*model.named_parameters(), *model.named_buffers()]:
            if "embed_positions" not in name or config.model_type == "bart":
                weight.data.add_(0.1 * torch.randn_like(weight))
        TRAINED[key] = train(model.eval(), tokenizer).state_dict()
    model.load_state_dict(TRAINED[key])
    model.generation_config.update(**generation)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def train(model, tokenizer):
    """Just enough that it writes varied text and ends it. A random model repeats one token."""
    batch = tokenizer(ENGLISH[:6], return_tensors="pt", padding=True)
    targets = tokenizer(text_target=GERMAN[:6]).input_ids
    if model.config.model_type == "fsmt":  # its tokenizer has no target mode
        ids = {token: index for index, token in tokenizer.decoder.items()}
        targets = [[ids[token] for token in [*tokenizer.tokenize(text), "</s>"]] for text in GERMAN[:6]]
    inputs = padded([[model.config.decoder_start_token_id, *ids[:-1]] for ids in targets], model.config.pad_token_id)
    optimizer = torch.optim.Adam([weight for name, weight in model.named_parameters() if "positions" not in name], 0.02)
    for _ in range(50):
        optimizer.zero_grad()
        model(**batch, decoder_input_ids=inputs, labels=padded(targets, -100)).loss.backward()
        optimizer.step()
    if model.config.model_type == "marian":  # OPUS-MT starts from a zero vector
        model.model.decoder.embed_tokens.weight.data[model.config.pad_token_id] = 0
    return model


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return str(path)


def edit_json(path, **changes):
    write_json(path, json.loads(path.read_text()) | changes)


def numbered(tokens):
    return {token: index for index, token in enumerate(dict.fromkeys(tokens))}


@cache
def pieces_model(language):
    model = io.BytesIO()
    texts = {"en": ENGLISH, "de": GERMAN}[language]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=model, vocab_size=40, hard_vocab_limit=False, minloglevel=2
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return model.getvalue(), processor.id_to_piece(list(range(3, len(processor))))


def marian(folder, separate_vocabs=False, codes=(), sorted_vocab=False, **overrides):
    """<pad> is last and starts the decoder. </s> is first, unless the vocabulary is sorted."""
    (source_spm, english), (target_spm, german) = pieces_model("en"), pieces_model("de")
    tokens = ["</s>", "<unk>", *codes, *german, *([] if separate_vocabs else english)]
    target = numbered([*(sorted(tokens) if sorted_vocab else tokens), "<pad>"])
    source = target
    if separate_vocabs:
        english = [*english, *(f"spare{index}" for index in range(len(german) + 3))]
        source = numbered(["</s>", "<unk>", *english[: len(german)], "<pad>", *english[len(german) :]])
    files = folder.with_name(folder.name + "-parts")
    vocab, target_vocab = write_json(files / "vocab.json", source), write_json(files / "target.json", target)
    (files / "source.spm").write_bytes(source_spm)
    (files / "target.spm").write_bytes(target_spm)
    tokenizer = transformers.MarianTokenizer(
        *(str(files / "source.spm"), str(files / "target.spm"), vocab, target_vocab if separate_vocabs else None),
        source_lang="en",
        target_lang="de",
        separate_vocabs=separate_vocabs,
    )
    pad, eos = target["<pad>"], target["</s>"]
    settings = {"vocab_size": len(source), "decoder_vocab_size": len(target), "activation_function": "swish"}
    settings |= {"scale_embedding": True, "share_encoder_decoder_embeddings": not separate_vocabs}
    settings |= {"eos_token_id": eos, "forced_eos_token_id": eos}
    config = transformers.MarianConfig(**SIZES | settings | overrides, pad_token_id=pad, decoder_start_token_id=pad)
    generation = {"num_beams": 4, "max_length": 36, "bad_words_ids": [[pad]], "renormalize_logits": True}
    return save(folder, transformers.MarianMTModel, config, tokenizer, **generation)


def fsmt(folder, separate_vocabs=False, **overrides):
    def vocabulary(texts):
        letters = sorted(set("".join(texts)) - {" "})
        return numbered(["<s>", "<pad>", "</s>", "<unk>", *letters, *(f"{x}</w>" for x in letters), "he</w>"])

    source = vocabulary(ENGLISH if separate_vocabs else ENGLISH + GERMAN)
    target = vocabulary(GERMAN) if separate_vocabs else source
    files = folder.with_name(folder.name + "-parts")
    paths = write_json(files / "source.json", source), write_json(files / "target.json", target)
    (files / "merges.txt").write_text("h e</w> 1\n")
    tokenizer = transformers.FSMTTokenizer(["en", "de"], *paths, str(files / "merges.txt"))
    settings = {
        "src_vocab_size": len(source),
        "tgt_vocab_size": len(target),
        "tie_word_embeddings": not separate_vocabs,
    }
    config = transformers.FSMTConfig(**SIZES | settings | overrides, langs=["en", "de"])
    generation = {"num_beams": 5, "max_length": 36, "length_penalty": 1.1, "early_stopping": False}
    return save(folder, transformers.FSMTForConditionalGeneration, config, tokenizer, **generation)


def bart(folder, **overrides):
    """As facebook/bart-large-cnn, whose tokenizer's last token, <mask>, has no embedding."""
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        vocab_size=280,
        special_tokens=["<s>", "<pad>", "</s>", "<unk>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    bpe.train_from_iterator(ENGLISH + GERMAN, trainer)
    learned = json.loads(bpe.to_str())["model"]
    vocab, merges = learned["vocab"] | {"<mask>": 280}, [tuple(merge) for merge in learned["merges"]]
    config = transformers.BartConfig(**SIZES | overrides, vocab_size=280)
    generation = {"num_beams": 4, "length_penalty": 2.0, "early_stopping": True, "no_repeat_ngram_size": 3}
    generation |= {"min_length": 6, "max_length": 36, "forced_bos_token_id": 0}
    tokenizer = transformers.BartTokenizer(vocab=vocab, merges=merges)
    return save(folder, transformers.BartForConditionalGeneration, config, tokenizer, **generation)


def without_position_tables(weights):
    return {name: weight for name, weight in weights.items() if "embed_positions" not in name}


def published(name, folder):
    """A model of the Hub in small, with its files as they lie there: its own settings, and every weight in a pickle."""
    files = PUBLISHED[name]
    sizes = scaled_down(files["config.json"])
    shape = sizes | {key: files["config.json"][key] for key in ("activation_function", "max_position_embeddings")}
    make = {"marian": marian, "fsmt": fsmt}[files["config.json"]["model_type"]]
    model = stock(make(folder, **shape, **files.get("vocabulary", {})))[0]
    weights = model.to(getattr(torch, files["config.json"].get("torch_dtype", "float32"))).state_dict()
    if not files.get("stores_positions", True):
        weights = without_position_tables(weights)

    for file in ("model.safetensors", "added_tokens.json", "special_tokens_map.json"):
        (folder / file).unlink(missing_ok=True)
    torch.save(weights, folder / "pytorch_model.bin")
    # What depends on the vocabulary is the small model's.
    small = model.config.to_dict() | {"bad_words_ids": [[model.config.pad_token_id]], "max_length": 36}
    for file in ("config.json", "generation_config.json", "tokenizer_config.json"):
        settings = {key: small[key] if value is ... else sizes.get(key, value) for key, value in files[file].items()}
        write_json(folder / file, settings)
    return folder


ORIGINALS = {
    **{name: partial(published, name) for name in PUBLISHED},
    "marian-two-vocabularies": lambda folder: marian(folder, separate_vocabs=True),
    "marian-untied": lambda folder: marian(folder, separate_vocabs=True, tie_word_embeddings=False),
    "bart": bart,
}


def stock(folder):
    """The checkpoint as transformers alone loads it."""
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32)
    return model, transformers.AutoTokenizer.from_pretrained(folder)


@torch.no_grad()
def logits(model, tokenizer):
    """On a padded batch of real sentences, with a target that every family's vocabulary holds."""
    batch = tokenizer(ENGLISH[:3], return_tensors="pt", padding=True)
    target = torch.tensor([[model.config.decoder_start_token_id, 5, 9, 4, 12, 7]] * 3)
    return model(batch.input_ids, batch.attention_mask, decoder_input_ids=target, use_cache=False).logits


def generated(model, tokenizer, **options):
    """Each sentence's tokens after the first, without padding."""
    if model.config.model_type == "fsmt":
        # Its cache gives wrong tokens in transformers 5.17. Without one, it masks the future only if given `input_ids`.
        options["use_cache"] = False
        prepare = partial(type(model).prepare_inputs_for_generation, model)
        model.prepare_inputs_for_generation = lambda ids, **kwargs: prepare(ids, **kwargs) | {"input_ids": ids}
    if model.config.model_type == "marian":  # its beams assume one vocabulary
        model.config.vocab_size = model.config.decoder_vocab_size
    output = model.generate(**tokenizer(ENGLISH[:6], return_tensors="pt", padding=True), **options)[:, 1:].tolist()
    eos = model.config.eos_token_id
    return [ids[: ids.index(eos) + 1] if eos in ids else ids for ids in output]
