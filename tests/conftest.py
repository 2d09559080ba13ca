"""Settings that every test shares. Only slow tests can reach the real Hub, and none sees its user's login."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from tests.hub_server import TOKEN, HubServer

# The libraries read these when they are imported. Worker processes inherit them, so the first values are kept.
REAL_ENDPOINT = os.environ.setdefault("REAL_HF_ENDPOINT", os.environ.get("HF_ENDPOINT", "https://huggingface.co"))
REAL_HOME = os.environ.setdefault("REAL_HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")))
SERVER, HOME = HubServer(), tempfile.mkdtemp(prefix="huggingface-")
atexit.register(shutil.rmtree, HOME, ignore_errors=True)
os.environ.update(HF_ENDPOINT=SERVER.url, HF_HOME=HOME, HF_HUB_DISABLE_XET="1", HF_HUB_DISABLE_TELEMETRY="1")
os.environ["HF_HUB_ETAG_TIMEOUT"] = "600"  # a mirror may be slow, but more than 24 days overflows httpcore2's wait
for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_CACHE", "HF_HUB_OFFLINE"):
    os.environ.pop(name, None)

# Tests run side by side, and their models are too small to gain from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest  # noqa: E402
import torch  # noqa: E402
from hypothesis import settings  # noqa: E402

from modeling_vanilla import VanillaForConditionalGeneration  # noqa: E402

# In a fresh installation, the first few sentences would not wait for the kernels.
VanillaForConditionalGeneration.engine.patience_used = 1

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs CUDA")


def use_cache(patch, folder):
    patch.setenv("HF_HUB_CACHE", str(folder))
    patch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(folder))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A slow test, with the fixtures that it sets up, gets the real Hub and its cache unless it asks for `hub`."""
    with pytest.MonkeyPatch.context() as patch:
        if item.get_closest_marker("slow") and "hub" not in item.fixturenames:
            url = REAL_ENDPOINT + "/{repo_id}/resolve/{revision}/{filename}"
            patch.setattr("huggingface_hub.hf_api.api.endpoint", REAL_ENDPOINT)
            patch.setattr("transformers.utils.hub._hf_api", None, raising=False)  # a client that it makes once
            patch.setattr("huggingface_hub.constants.ENDPOINT", REAL_ENDPOINT)
            patch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", url)
            patch.setenv("HF_ENDPOINT", REAL_ENDPOINT)
            use_cache(patch, Path(REAL_HOME) / "hub")
        return (yield)


@pytest.fixture
def hub(monkeypatch, tmp_path_factory):
    """The loopback Hub, empty, with `your-name` logged in and nothing cached. Child processes see it too."""
    SERVER.reset()
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    use_cache(monkeypatch, tmp_path_factory.mktemp("hub-cache"))
    yield SERVER
    SERVER.reset()
