"""Encodes a large corpus by tokenising each distinct word once, which gives the same ids many times faster."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import models
from transformers import PreTrainedTokenizerBase

from .tokenizer import SPACE, build_backend

IDS = pa.list_(pa.int32())
MEMORY_BYTES = 48_000_000  # about 1.5 million words; the frequent ones are met long before it is full


def treats_words_alone(tokenizer: PreTrainedTokenizerBase) -> bool:
    """Whether the ids of a text are those of its words, then </s>, as they are for `train_tokenizer`'s."""
    backend, ours = getattr(tokenizer, "backend_tokenizer", None), build_backend(models.BPE())
    return (
        backend is not None
        and all(
            pickle.dumps(getattr(backend, step)) == pickle.dumps(getattr(ours, step))
            for step in ("normalizer", "pre_tokenizer", "post_processor")
        )
        and tokenizer.split_special_tokens
        and all(token.special for token in tokenizer.added_tokens_decoder.values())  # others may contain a space
    )


class WordEncoder:
    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self.tokenizer = tokenizer
        tokenizer("")  # a call clears the padding and truncation that an earlier one left set on the backend
        # The empty word lies between two spaces.
        self.words = pa.array([""])
        self.ids = pa.array([[tokenizer.convert_tokens_to_ids(SPACE)]], IDS)

    def __call__(self, texts: pa.Array) -> pa.ListArray:
        """The ids of each text, with </s> at the end."""
        sentences = pc.if_else(pc.equal(texts, ""), pa.scalar([], pa.list_(pa.string())), pc.split_pattern(texts, " "))
        words = sentences.flatten().dictionary_encode()
        pieces = self.look_up(words.dictionary).take(words.indices)  # a list of ids for each word of the batch
        bounds = pieces.offsets.to_numpy()[sentences.offsets.to_numpy()]  # where each sentence's ids begin and end
        ids = np.insert(pieces.flatten().to_numpy(), bounds[1:], self.tokenizer.eos_token_id)
        return pa.ListArray.from_arrays(bounds + np.arange(len(bounds), dtype=np.int32), ids)

    def look_up(self, distinct: pa.Array) -> pa.ListArray:
        # Arrow hashes the second argument anew on each call, so it is the batch's words, which are far fewer.
        places = pc.index_in(self.words, distinct)
        known_places, known_ids = places.drop_null().to_numpy(), self.ids.filter(places.is_valid())
        new_places = np.delete(np.arange(len(distinct)), known_places)
        new_words = distinct.take(new_places)
        encoded = self.tokenizer.backend_tokenizer.encode_batch_fast(new_words.to_pylist(), add_special_tokens=False)
        new_ids = pa.array([encoding.ids for encoding in encoded], IDS)
        if self.words.nbytes + self.ids.nbytes < MEMORY_BYTES:
            self.words, self.ids = pa.concat_arrays([self.words, new_words]), pa.concat_arrays([self.ids, new_ids])
        return pa.concat_arrays([known_ids, new_ids]).take(np.concatenate([known_places, new_places]).argsort())
