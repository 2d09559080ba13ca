"""The model that comes with the package. `model_card.md` is its card."""

from pathlib import Path

BUNDLED_MODEL = Path(__file__).with_name("tatoeba-en-de")


def locate(source: str | Path) -> str:
    """The folder or Hub id that a user means. `bundled` is the bundled model, unless a folder has that name."""
    return str(BUNDLED_MODEL if str(source) == "bundled" and not Path(source).is_dir() else source)
