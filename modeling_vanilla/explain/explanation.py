"""One call from a sentence to its trace and its page."""

import html
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..output_file import output_file
from ..translation.batching import search
from ..translation.ensemble import Ensemble
from ..translation.inputs import checked
from ..translation.translator import Translator
from .page import SentenceBox, render_page
from .page_data import describe_model, page_data
from .tokens import Token, framed_pieces, spell, without_spaces
from .trace import Trace, trace

MAX_TOKENS = 512  # of a text or a target: the trace grows with the square of the length


@dataclass(frozen=True)
class Explanation:
    """A sentence, its translation and all that the model computed for them. In a notebook it shows its page."""

    source: str
    target: str
    source_tokens: list[Token] = field(repr=False)
    target_tokens: list[Token] = field(repr=False)
    trace: Trace = field(repr=False)
    _data: dict[str, Any] = field(repr=False)

    def html(self, box: SentenceBox | None = None) -> str:
        """The whole page. It needs no other file and no network. A server may add a `box` for another sentence."""
        return render_page(self._data, box)

    def save(self, path: str | Path) -> None:
        with output_file(path) as file:
            file.write(self.html())

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script apart from the notebook's.
        style = "width:100%;height:80vh;min-height:600px;border:0"
        page = html.escape(self.html())
        return f'<iframe title="Attention" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def explain(
    translator: Translator | str | Path,
    text: str,
    target: str | None = None,
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    **search_options: Any,
) -> Explanation:
    """Traces the translation that the search chooses for `text`, or else `target`, as if the model had written it.

    `translator` may also be a model's folder or Hub id. The `search_options` are those of `generate`.
    """
    checked([text, target or ""])
    if not text.strip():
        raise UserError("There is no text to explain. Give a sentence.")
    if not isinstance(translator, Translator):
        translator = Translator.from_pretrained(translator)
    model, tokenizer = translator.model, translator.tokenizer
    if isinstance(model, Ensemble):
        raise UserError("An attention page shows one model, and not an ensemble. Explain one of its members.")
    chosen = translator.languages(source_lang, target_lang)
    with translator.evaluating():
        source_ids = within_limit(chosen.source(tokenizer(text, verbose=False)["input_ids"]), "text", model.config)
        if target is None:
            best = search(
                model, [source_ids], precision=translator.precision, **chosen.generate_options | search_options
            )[0][0]
            written = best.ids if best.hit_limit else [*best.ids, model.config.eos_token_id]
            target_ids = within_limit(written, "translation", model.config, 2 * MAX_TOKENS)  # it may outgrow its text
        else:
            given = chosen.target(tokenizer(text_target=target, verbose=False)["input_ids"])
            target_ids = within_limit(given, "target", model.config)
        traced = trace(model, source_ids, target_ids, chosen.decoder_start)
        description = describe_model(model, max(len(source_ids), len(target_ids)))
    description["config"] |= {"source_lang": chosen.source_lang, "target_lang": chosen.target_lang}
    if not traced.logits.isfinite().all():
        raise UserError("The model computes NaN or infinity. Load it in fp32, or use an earlier checkpoint.")

    source_tokens = spell(tokenizer, framed_pieces(tokenizer, text, source_ids, chosen.source))
    target_tokens = spell(tokenizer, tokenizer.convert_ids_to_tokens(target_ids))
    translation = tokenizer.decode(target_ids[chosen.forced :], skip_special_tokens=True) if target is None else target
    sentences = {"source": text, "target": translation, "target_was_given": target is not None}
    data = sentences | description | page_data(traced, tokenizer, source_tokens, target_tokens)
    return Explanation(text, translation, without_spaces(source_tokens), without_spaces(target_tokens), traced, data)


def within_limit(ids: list[int], name: str, config: Any, most: int = MAX_TOKENS) -> list[int]:
    limit = min(most, config.position_limit)
    if len(ids) > limit:
        raise UserError(f"The {name} has {len(ids):,} tokens, and the limit is {limit}. Explain a shorter sentence.")
    return ids
