import pytest

from tests.toy_translator import CHECKPOINT
from vanilla_cli.main import main


@pytest.fixture(scope="module")
def exported(request, tmp_path_factory):
    """The toy translator, as `vanilla export` writes it in the test module's FORMAT."""
    folder = tmp_path_factory.mktemp("export") / "model"
    main(["export", "--model", str(CHECKPOINT), "--format", request.module.FORMAT, "--output-dir", str(folder)])
    return folder
