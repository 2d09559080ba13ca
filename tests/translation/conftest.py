import pytest

from tests.toy_translator import save_toy_translator


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return str(save_toy_translator(tmp_path_factory.mktemp("model")))
