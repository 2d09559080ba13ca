import pytest

from modeling_vanilla import Translator
from modeling_vanilla.server.directions import Direction
from tests.server.running import running


@pytest.fixture(scope="session")
def bundled():
    return Translator.from_pretrained("bundled", device="cpu")


@pytest.fixture(scope="module")
def server(bundled):
    """The real model, with a glossary and a memory."""
    direction = Direction(bundled, glossary={"dog": "Wauwau"}, memory={"Pay 30 euros.": "Zahlen Sie 40 Euro."})
    with running(direction) as server:
        yield server
