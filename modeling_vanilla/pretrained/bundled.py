"""The model that comes with the package. `model_card.md` is its card."""

from pathlib import Path

BUNDLED_MODEL = Path(__file__).with_name("tatoeba-en-de")
