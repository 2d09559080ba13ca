"""Adds pieces to a saved tokenizer. Its old tokens keep their ids, so a trained model can go on from there."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..extras import needs_extra
from .tokenizer import SPACE, Merges

SCORE = -10.0  # where pieces have log-probabilities, these all have the same, so a word takes as few as it can


def can_take_pieces(tokenizer: Any) -> bool:
    """Those that mark a word's start with "▁", and have one vocabulary for both sides."""
    if not tokenizer.is_fast:
        return type(tokenizer).__name__ == "MarianTokenizer" and not tokenizer.separate_vocabs
    return any(token.startswith(SPACE) for token in tokenizer.tokenize("a"))


def add_pieces(tokenizer: Any, pieces: list[str], merges: Merges, folder: Path) -> Any:
    """The larger tokenizer, which is saved in `folder`."""
    tokenizer.save_pretrained(folder)
    vocab = dict(sorted(tokenizer.get_vocab().items(), key=lambda item: item[1]))  # with the added tokens
    new = [piece for piece in pieces if piece not in vocab]
    vocab |= {piece: index for index, piece in enumerate(new, max(vocab.values()) + 1)}
    if tokenizer.is_fast:
        extend_backend(folder / "tokenizer.json", vocab, merges)
    else:
        (folder / "vocab.json").write_text(json.dumps(vocab))
        for side in ("source.spm", "target.spm"):
            extend_sentencepiece(folder / side, pieces)
    return type(tokenizer).from_pretrained(folder)


def extend_backend(file: Path, vocab: dict[str, int], merges: Merges) -> None:
    saved = json.loads(file.read_bytes())
    model = saved["model"]
    if model["type"] == "Unigram":
        model["vocab"] += [[piece, SCORE] for piece in list(vocab)[len(model["vocab"]) :]]
    else:
        known = set(map(tuple, model["merges"]))
        model["vocab"], model["merges"] = vocab, model["merges"] + [merge for merge in merges if merge not in known]
    file.write_text(json.dumps(saved))


def extend_sentencepiece(file: Path, pieces: list[str]) -> None:
    try:
        proto = import_module("sentencepiece.sentencepiece_model_pb2").ModelProto
    except ImportError as error:
        raise UserError(needs_extra("Growing this vocabulary", "import")) from error
    model = proto.FromString(file.read_bytes())
    known = {entry.piece for entry in model.pieces}
    model.pieces.extend(proto.SentencePiece(piece=piece, score=SCORE) for piece in pieces if piece not in known)
    file.write_bytes(model.SerializeToString())
