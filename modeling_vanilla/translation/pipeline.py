"""`pipeline("vanilla-translation")`, in place of the translation pipeline that transformers 5 removed."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from torch.utils.data import Dataset
from transformers import AutoModelForSeq2SeqLM, Pipeline
from transformers.pipelines import PIPELINE_REGISTRY

from ..errors import UserError
from ..model.configuration_transformer import VanillaConfig
from .streaming import full_batches

TASK = "vanilla-translation"
STREAM_CHARACTERS = 20_000
OLD_NAMES = {"src_lang": "source_lang", "tgt_lang": "target_lang"}


class TranslationPipeline(Pipeline):
    """`Translator` behind the old pipeline's interface. It takes `precision`, and `Translator`'s options."""

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(self, model: Any, tokenizer: Any, precision: str = "auto", **options: Any) -> None:
        # Imported here because every `import modeling_vanilla` imports this file.
        from ..pretrained.vocabulary import require_fit
        from .translator import Translator

        if model.config.model_type != VanillaConfig.model_type:
            raise UserError(f"{model.name_or_path} is a {model.config.model_type} model. Run `vanilla import` on it.")
        require_fit(tokenizer, model.config, model.name_or_path)
        super().__init__(model, tokenizer, **options)
        self.translator = Translator(self.model, tokenizer, precision)

    def __call__(self, texts: Any, *, batch_size: Any = None, num_workers: Any = None, **options: Any) -> Any:
        """A string, a list or a dataset's column gives a list; a generator or a `KeyDataset` gives an iterator.

        `batch_size` and `num_workers` change nothing: sentences are sorted and batched by their tokens.
        """
        options = {**self._forward_params, **self._sanitize_parameters(**options)[1]}
        if isinstance(texts, str):
            results = self.run_single([texts], {}, options, {})
            return results[0] if isinstance(results[0], list) else results
        if isinstance(texts, Iterator | Dataset):
            batches = full_batches(cast(Iterable[str], texts), STREAM_CHARACTERS)
            return (result for batch in batches for result in self.run_single(batch, {}, options, {}))
        return self.run_single(texts, {}, options, {})

    def _sanitize_parameters(self, **options: Any) -> tuple[dict, dict, dict]:
        """`src_lang` and `tgt_lang` are the old pipeline's names."""
        return {}, {OLD_NAMES.get(name, name): value for name, value in options.items()}, {}

    def preprocess(self, texts: Any) -> list[str]:
        return list(texts)

    def _forward(self, texts: list[str], num_return_sequences: int = 1, **options: Any) -> list[Any]:
        if num_return_sequences == 1:
            return self.translator(texts, **options)
        found = self.translator.n_best(texts, num_return_sequences, **options)
        return [[translation.text for translation in translations] for translations in found]

    def postprocess(self, outputs: list[Any]) -> list[Any]:
        return [{"translation_text": item} if isinstance(item, str) else self.postprocess(item) for item in outputs]


def register_pipeline() -> None:
    PIPELINE_REGISTRY.register_pipeline(TASK, TranslationPipeline, pt_model=AutoModelForSeq2SeqLM, type="text")
    # With this, `save_pretrained` would copy this file, which cannot run alone, and make the folder ask to be trusted.
    del TranslationPipeline._registered_impl
