"""BLEU, chrF and error rates, through sacreBLEU."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any
from unicodedata import normalize

from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from ..errors import UserError
from ..extras import needs_extra
from ..languages import is_translator, language_of
from .edits import ErrorRate, ExactMatch
from .paper_bleu import paper_style_bleu
from .significance import Comparison, compare

# sacreBLEU's own choices, under the codes of ISO 639-1 and 639-3. Splitting these languages at spaces misleads.
TOKENIZER_OF_LANGUAGE = {
    **dict.fromkeys(("zh", "zho", "cmn", "yue"), "zh"),
    **dict.fromkeys(("ja", "jpn"), "ja-mecab"),
    **dict.fromkeys(("ko", "kor"), "ko-mecab"),
}
EXTRA_OF_TOKENIZER = {"ja-mecab": "japanese", "ko-mecab": "korean"}
LABELS = {"bleu": "BLEU", "chrf": "chrF", "exact": "exact", "cer": "CER", "wer": "WER"}
ERROR_RATES = ("cer", "wer")  # where lower is better
FOR_TRANSLATION, FOR_OTHER_TASKS = ("bleu", "chrf"), ("exact", "cer")


@dataclass(frozen=True)
class Scores:
    """Corpus scores in percent. Two can be compared only if their signatures are the same.

    A metric that was not asked for is None.
    """

    bleu: float | None = None
    chrf: float | None = None
    signature: str | None = None
    chrf_signature: str | None = None
    paper_bleu: float | None = None  # not comparable with `bleu`
    exact: float | None = None
    cer: float | None = None
    wer: float | None = None
    comparisons: dict[str, Comparison] | None = None  # with a baseline, for each metric

    @property
    def values(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in LABELS if getattr(self, name) is not None}

    @property
    def signatures(self) -> dict[str, str]:
        signatures = {"bleu": self.signature, "chrf": self.chrf_signature}
        return {name: signature for name, signature in signatures.items() if signature}

    @property
    def merit(self) -> float:
        """What ranks two sets of weights. On a small set, characters are steadier than words or whole outputs."""
        return -self.values["cer"] if self.chrf is None else self.chrf

    @property
    def total(self) -> float:
        """All the metrics together. Higher is better."""
        return sum(-value if name in ERROR_RATES else value for name, value in self.values.items())

    def summary(self) -> str:
        return ", ".join(f"{LABELS[name]} {value:.2f}" for name, value in self.values.items())

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


def usual_metrics(config: Any) -> tuple[str, ...]:
    return FOR_TRANSLATION if is_translator(config) else FOR_OTHER_TASKS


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


def choose_metrics(names: Sequence[str], target_lang: str | None, tokenize: str | None) -> dict[str, Metric]:
    if isinstance(names, str) or not names or not set(names) <= LABELS.keys():
        raise UserError(f"The metrics are a list of any of {', '.join(LABELS)}, not {names!r}.")
    others = {"chrf": CHRF(), "exact": ExactMatch(), "cer": ErrorRate(of_words=False), "wer": ErrorRate(of_words=True)}
    return {name: bleu_metric(target_lang, tokenize) if name == "bleu" else others[name] for name in names}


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
    metrics: Sequence[str] = FOR_TRANSLATION,
    baseline: Sequence[str] | None = None,
) -> Scores:
    """Scores translations against reference sets: `references[k][i]` is the k-th reference of sentence i.

    `baseline` is another system's translation of each sentence, to compare with.
    """
    require_aligned(hypotheses, references)
    hypotheses, *references = map(composed, (hypotheses, *references))
    chosen = choose_metrics(metrics, target_lang, tokenize)
    found: dict[str, Any]
    if baseline is None:
        found = {name: metric.corpus_score(hypotheses, references).score for name, metric in chosen.items()}
    else:
        require_baseline(baseline, len(hypotheses))
        comparisons = compare(hypotheses, composed(baseline), references, chosen)
        found = {name: one.system.score for name, one in comparisons.items()} | {"comparisons": comparisons}
    for name, field in (("bleu", "signature"), ("chrf", "chrf_signature")):
        found[field] = str(chosen[name].get_signature()) if name in chosen else None
    return Scores(**found, paper_bleu=paper_style_bleu(hypotheses, references, target_lang) if paper_bleu else None)


def require_baseline(baseline: Sequence[str], count: int) -> None:
    if isinstance(baseline, str) or len(baseline) != count:
        found = "is one string" if isinstance(baseline, str) else f"has {len(baseline):,}"
        raise UserError(f"The baseline needs one translation for each of the {count:,} sentences, but {found}.")


def composed(texts: Sequence[str]) -> list[str]:
    """An accent may be a character of its own, as macOS writes it, and no reader could tell."""
    return [normalize("NFC", text) for text in texts]
