"""BLEU and chrF, through sacreBLEU."""

from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

from sacrebleu.metrics import BLEU, CHRF

from ..errors import UserError
from ..extras import needs_extra
from ..languages import language_of
from .paper_bleu import paper_style_bleu

# sacreBLEU's own choices, under the codes of ISO 639-1 and 639-3. Splitting these languages at spaces misleads.
TOKENIZER_OF_LANGUAGE = {
    **dict.fromkeys(("zh", "zho", "cmn", "yue"), "zh"),
    **dict.fromkeys(("ja", "jpn"), "ja-mecab"),
    **dict.fromkeys(("ko", "kor"), "ko-mecab"),
}
EXTRA_OF_TOKENIZER = {"ja-mecab": "japanese", "ko-mecab": "korean"}


@dataclass(frozen=True)
class Scores:
    """Corpus scores from 0 to 100. Two scores can be compared only if their signatures are the same."""

    bleu: float
    chrf: float
    signature: str
    chrf_signature: str
    paper_bleu: float | None = None  # not comparable with `bleu`


def bleu_metric(target_lang: str | None, tokenize: str | None = None) -> BLEU:
    """BLEU with the tokenizer of `target_lang`, or with `tokenize`. Call it early to learn that one is missing."""
    tokenize = tokenize or TOKENIZER_OF_LANGUAGE.get(language_of(target_lang or ""), BLEU.TOKENIZER_DEFAULT)
    if tokenize not in BLEU.TOKENIZERS:
        raise UserError(f"BLEU has no tokenizer {tokenize!r}. Choose one of {', '.join(BLEU.TOKENIZERS)}.")
    try:
        return BLEU(tokenize=tokenize, force=tokenize == "none")
    except (RuntimeError, ImportError) as error:
        extra = EXTRA_OF_TOKENIZER.get(tokenize, "import")
        raise UserError(needs_extra(f"BLEU's {tokenize} tokenizer", extra)) from error


def require_aligned(texts: Sequence[str], references: Sequence[Sequence[str]]) -> None:
    """sacreBLEU would score as many lines as the shortest list has, and say nothing."""
    shape = "references must be a list of reference sets, each with one text for every sentence"
    if isinstance(texts, str) or len(texts) == 0:
        raise UserError("There is nothing to score: give a list of one or more sentences.")
    if len(references) == 0 or any(isinstance(reference_set, str) for reference_set in references):
        raise UserError(f"{shape}. For a single set, write [references].")
    for number, reference_set in enumerate(references, 1):
        if len(reference_set) != len(texts):
            raise UserError(f"{shape}, but set {number} has {len(reference_set):,} for {len(texts):,} sentences.")


def score(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    target_lang: str | None = None,
    *,
    tokenize: str | None = None,
    paper_bleu: bool = False,
) -> Scores:
    """Scores translations against reference sets: `references[k][i]` is the k-th reference of sentence i."""
    require_aligned(hypotheses, references)
    # An accent may be a character of its own, as macOS writes it, and no reader could tell.
    hypotheses, *references = ([normalize("NFC", text) for text in texts] for texts in (hypotheses, *references))
    bleu, chrf = bleu_metric(target_lang, tokenize), CHRF()
    return Scores(
        bleu=bleu.corpus_score(hypotheses, references).score,
        chrf=chrf.corpus_score(hypotheses, references).score,
        signature=str(bleu.get_signature()),
        chrf_signature=str(chrf.get_signature()),
        paper_bleu=paper_style_bleu(hypotheses, references, target_lang) if paper_bleu else None,
    )
