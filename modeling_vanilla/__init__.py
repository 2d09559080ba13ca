"""The original Transformer as a Hugging Face model. Importing this package registers its Auto classes and pipeline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM

from .acceleration.engine import FastEngine
from .errors import UserError
from .model.configuration_transformer import VanillaConfig
from .model.modeling_transformer import VanillaForConditionalGeneration, VanillaModel
from .translation.pipeline import register_pipeline

if TYPE_CHECKING:
    from .documents.translating import translate_content, translate_document
    from .training.trainer.arguments import VanillaTrainingArguments
    from .training.trainer.vanilla_trainer import VanillaTrainer
    from .translation.marked import MarkedText, Span
    from .translation.memory import Memory
    from .translation.protection.glossary import Glossary
    from .translation.translator import Translator

__all__ = [
    "Glossary",
    "MarkedText",
    "Memory",
    "Span",
    "Translator",
    "UserError",
    "VanillaConfig",
    "VanillaForConditionalGeneration",
    "VanillaModel",
    "VanillaTrainer",
    "VanillaTrainingArguments",
    "translate_content",
    "translate_document",
]

VanillaForConditionalGeneration.engine = FastEngine()
AutoConfig.register(VanillaConfig.model_type, VanillaConfig)
AutoModel.register(VanillaConfig, VanillaModel)
AutoModelForSeq2SeqLM.register(VanillaConfig, VanillaForConditionalGeneration)
register_pipeline()

# Imported on first use: Trainer and datasets take seconds to import, and translating needs neither.
_LAZY = {
    "Glossary": ".translation.protection.glossary",
    "MarkedText": ".translation.marked",
    "Memory": ".translation.memory",
    "Span": ".translation.marked",
    "Translator": ".translation.translator",
    "VanillaTrainer": ".training.trainer.vanilla_trainer",
    "VanillaTrainingArguments": ".training.trainer.arguments",
    "translate_content": ".documents.translating",
    "translate_document": ".documents.translating",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name], __name__), name)
