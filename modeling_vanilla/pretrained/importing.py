"""`vanilla import`: converts a checkpoint once and keeps the result."""

from pathlib import Path

from ..console import notice
from ..data.multilingual import Multilingual
from ..errors import UserError
from ..folders import new_folder, require_free
from ..model.configuration_transformer import VanillaConfig
from .bundled import locate
from .checkpoint import Checkpoint, quietly
from .converted_readme import write_card
from .converting import Converted, convert
from .credit import read_credit

CARD = """\
# {family} weights for modeling-vanilla

The weights, tokenizer and generation settings of this {family} checkpoint were converted by `vanilla import` and
not trained further. On a batch of random tokens, the logits differ by at most {difference:.1e}.

```python
from modeling_vanilla import Translator

translator = Translator.from_pretrained(".")  # this folder, or its Hub id
print(translator("A sentence to start with."{languages}))
```
"""


def import_model(source: str | Path, output_dir: str | Path, *, revision: str | None = None) -> Converted:
    """Writes the model, its tokenizer, a card and its licence to a new folder."""
    require_free(output_dir)
    checkpoint = Checkpoint(locate(source), revision)
    model_type = checkpoint.read_model_type()
    if model_type == VanillaConfig.model_type:
        raise UserError(f"{source} is already a modeling-vanilla model. Use it as it is.")
    credit = read_credit(source, revision)
    converted = convert(checkpoint, model_type)
    with new_folder(output_dir) as folder, quietly():
        converted.model.save_pretrained(folder)
        converted.tokenizer.save_pretrained(folder)
        config = converted.model.config
        model = Multilingual.of(config)
        languages = ', source_lang="{}", target_lang="{}"'.format(*model.example(config)) if model else ""
        text = CARD.format(family=converted.family, difference=converted.logit_difference, languages=languages)
        write_card(folder, config, credit, text)
    if not (credit.license or credit.license_files):
        notice(f"No licence was found for {source}. Check its terms before you share the imported model.")
    elif "-nc" in str(credit.license).lower():
        notice(f"The licence of {source} is {credit.license}. It forbids commercial use, of the imported model too.")
    return converted
