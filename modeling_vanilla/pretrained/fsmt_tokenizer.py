"""transformers' FSMT tokenizer encodes `text_target` as source text, which would give fine-tuning wrong labels."""

from typing import Any

import transformers


class FSMTTokenizer(transformers.FSMTTokenizer):
    """It has its parent's name so that what it saves loads as the stock class."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"eos_token": "</s>", **kwargs})
        self.source_side: tuple[dict[str, int], str] = self.encoder, self.src_lang
        self.target_side = {token: index for index, token in self.decoder.items()}, self.tgt_lang

    def _switch_to_input_mode(self) -> None:
        self.encoder, self.src_lang = self.source_side

    def _switch_to_target_mode(self) -> None:
        self.encoder, self.src_lang = self.target_side
