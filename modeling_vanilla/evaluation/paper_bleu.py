"""BLEU as the paper measured it, to compare with its tables and with nothing else."""

import re
from collections.abc import Callable, Sequence

from sacrebleu.metrics import BLEU

from ..errors import UserError
from ..extras import needs_extra
from ..languages import language_of


def paper_tokenizer(target_lang: str | None) -> Callable[[str], str]:
    """The steps of the authors' get_ende_bleu.sh: plain punctuation, Moses' tokens, and compounds cut at hyphens."""
    if not target_lang:
        raise UserError("The paper's BLEU depends on the target language. Name it with --target-lang.")
    try:
        from sacremoses import MosesPunctNormalizer, MosesTokenizer
    except ImportError as error:
        raise UserError(needs_extra("The paper's BLEU", "import")) from error
    punctuation, moses = MosesPunctNormalizer(), MosesTokenizer(language_of(target_lang))

    def tokenize(text: str) -> str:
        tokens = moses.tokenize(punctuation.replace_unicode_punct(text), return_str=True)
        return re.sub(r"(\S)-(\S)", r"\1 ##AT##-##AT## \2", tokens)

    return tokenize


def paper_style_bleu(hypotheses: Sequence[str], references: Sequence[Sequence[str]], target_lang: str | None) -> float:
    """Moses' multi-bleu.perl is BLEU on text that is already tokenised, with no smoothing."""
    tokenize = paper_tokenizer(target_lang)
    multi_bleu = BLEU(tokenize="none", smooth_method="none", force=True)
    hypotheses, *references = ([tokenize(text) for text in texts] for texts in (hypotheses, *references))
    return multi_bleu.corpus_score(hypotheses, references).score
