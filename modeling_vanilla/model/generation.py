"""`generate()`."""

from transformers import GenerationMixin


class VanillaGenerationMixin(GenerationMixin):
    pass
