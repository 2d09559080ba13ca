"""The settings of models on the Hub, at their real sizes. `...` is an id, a vocabulary's size or a length limit.

Those of opus-mt-en-de and opus-mt-en-zh follow public copies of their files. Those of the big OPUS-MT models and of
WMT19 follow the scripts in transformers that wrote them.
"""

DEPTH_SCALE, WIDTH_SCALE, HEAD_SCALE = 3, 32, 4


def stacks(d_model, heads, encoder_ffn_dim, decoder_ffn_dim):
    return {
        "d_model": d_model,
        **dict.fromkeys(["encoder_layers", "decoder_layers", "num_hidden_layers"], 6),
        **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], heads),
        "encoder_ffn_dim": encoder_ffn_dim,
        "decoder_ffn_dim": decoder_ffn_dim,
    }


def scaled_down(config):
    """The sizes of a model that a test can train, in the same proportions."""
    scales = {"layers": DEPTH_SCALE, "d_model": WIDTH_SCALE, "ffn_dim": WIDTH_SCALE, "heads": HEAD_SCALE}
    return {key: size // scale for key, size in config.items() for end, scale in scales.items() if key.endswith(end)}


OPUS_SEARCH = {
    **dict.fromkeys(["pad_token_id", "decoder_start_token_id", "eos_token_id", "forced_eos_token_id"], ...),
    "bos_token_id": 0,  # not a token of its own
    "bad_words_ids": ...,
    "max_length": ...,  # 512
    "num_beams": 4,
}
OPUS = {
    **stacks(512, 8, 2048, 2048),
    **OPUS_SEARCH,
    "model_type": "marian",
    "architectures": ["MarianMTModel"],
    "transformers_version": "4.9.0.dev0",
    "vocab_size": ...,
    "max_position_embeddings": 512,
    "activation_function": "swish",
    "scale_embedding": True,
    "dropout": 0.1,
    "is_encoder_decoder": True,
    # Left over from the time when Marian was a kind of BART
    **dict.fromkeys(["add_bias_logits", "add_final_layer_norm", "normalize_before", "normalize_embedding"], False),
    "static_position_embeddings": True,
    "gradient_checkpointing": False,
    "classif_dropout": 0.0,
    "_num_labels": 3,
    "id2label": {str(index): f"LABEL_{index}" for index in range(3)},
}
OPUS_BIG = OPUS | stacks(1024, 16, 4096, 4096)
OPUS_BIG |= {"activation_function": "relu", "max_position_embeddings": 1024, "torch_dtype": "float16"}
OPUS_BIG |= {"decoder_vocab_size": ..., "share_encoder_decoder_embeddings": True, "transformers_version": "4.18.0.dev0"}


def opus(config, source_lang, target_lang, **vocabulary):
    return {
        "config.json": config,
        "generation_config.json": OPUS_SEARCH | {"renormalize_logits": True},
        "tokenizer_config.json": {"source_lang": source_lang, "target_lang": target_lang},
        "vocabulary": vocabulary,
    }


def wmt19(langs, length_penalty, one_vocabulary):
    search = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "num_beams": 5, "early_stopping": False}
    search |= {"length_penalty": length_penalty}
    config = {
        **stacks(1024, 16, 8192, 4096),
        **search,
        "model_type": "fsmt",
        "architectures": ["FSMTForConditionalGeneration"],
        "langs": langs,
        "src_vocab_size": ...,
        "tgt_vocab_size": ...,
        "max_position_embeddings": 1024,
        "activation_function": "relu",
        "scale_embedding": True,
        "tie_word_embeddings": one_vocabulary,
        "is_encoder_decoder": True,
    }
    return {
        "config.json": config,
        "generation_config.json": search | {"decoder_start_token_id": 2, "forced_eos_token_id": 2, "max_length": ...},
        "tokenizer_config.json": {"langs": langs, "model_max_length": 1024, "do_lower_case": False},
        "vocabulary": {"separate_vocabs": not one_vocabulary},
    }


PUBLISHED = {
    "opus-mt-en-de": opus(OPUS, "en", "de"),
    "opus-mt-en-zh": opus(OPUS, "eng", "zho", codes=(">>cmn_Hans<<", ">>cmn_Hant<<", ">>yue<<")),
    "opus-mt-tc-big-en-fr": opus(OPUS_BIG, "en", "fr", sorted_vocab=True) | {"stores_positions": False},
    "wmt19-en-de": wmt19(["en", "de"], 1.0, one_vocabulary=True),
    "wmt19-en-ru": wmt19(["en", "ru"], 1.15, one_vocabulary=False),
}


def twelve_layers(model_type, architecture, **settings):
    """What M2M100, NLLB and mBART share. These follow public copies of their files."""
    return {
        **stacks(1024, 16, 4096, 4096),
        **dict.fromkeys(["encoder_layers", "decoder_layers", "num_hidden_layers"], 12),
        "model_type": model_type,
        "architectures": [architecture],
        "activation_function": "relu",
        "max_position_embeddings": 1024,
        "scale_embedding": True,
        "is_encoder_decoder": True,
        **{"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2},
        **settings,
    }


M2M100 = twelve_layers("m2m_100", "M2M100ForConditionalGeneration", attention_dropout=0.1)
MBART = twelve_layers("mbart", "MBartForConditionalGeneration", normalize_before=True, add_final_layer_norm=True)
MBART |= {"normalize_embedding": True, "static_position_embeddings": False}
MBART_SEARCH = {"num_beams": 5, "forced_eos_token_id": 2}
# The config, the search, and how many more embeddings there are than tokens
MULTILINGUAL = {
    "m2m100_418M": (M2M100, {"num_beams": 5, "early_stopping": True}, 8),
    "nllb-200-distilled-600M": (M2M100, {}, 2),
    "mbart-large-50-many-to-many-mmt": (MBART, MBART_SEARCH | {"early_stopping": True}, 0),
    "mbart-large-cc25": (MBART | {"activation_function": "gelu", "decoder_start_token_id": None}, MBART_SEARCH, 0),
}
