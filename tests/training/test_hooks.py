"""A release of transformers that changes Trainer's private methods changes nothing, or is refused."""

import inspect
import re
import sys
from types import ModuleType

import pytest
from transformers import Seq2SeqTrainer, Trainer

from modeling_vanilla import UserError, VanillaTrainer
from modeling_vanilla.training.trainer.checkpoints import PRIVATE_HOOKS
from tests.training.helpers import small_trainer


def test_only_the_checked_private_methods_are_overridden():
    ours = [kind for kind in VanillaTrainer.__mro__ if kind.__module__.startswith("modeling_vanilla")]
    overridden = {name for kind in ours for name in vars(kind) if hasattr(Seq2SeqTrainer, name)}
    assert {name for name in overridden if re.match("_[a-z]", name)} == set(PRIVATE_HOOKS)


def release_that_renames(name, monkeypatch, keeps_the_name):
    """Runs Trainer's own source with the method under another name."""
    release = ModuleType("release")
    vars(release).update(vars(sys.modules[Trainer.__module__]))
    exec(re.sub(rf"\b{name}\b", "_renamed", inspect.getsource(sys.modules[Trainer.__module__])), vars(release))
    for each, method in vars(release.Trainer).items():
        if inspect.isfunction(method) and (each == "_renamed" or "_renamed" in method.__code__.co_names):
            monkeypatch.setattr(Trainer, each, method, raising=False)
    if not keeps_the_name:
        monkeypatch.delattr(Trainer, name)


@pytest.mark.parametrize("keeps_the_name", [False, True])
@pytest.mark.parametrize("name", PRIVATE_HOOKS)
def test_a_release_that_drops_a_hook_or_stops_calling_it_is_refused(tmp_path, monkeypatch, name, keeps_the_name):
    release_that_renames(name, monkeypatch, keeps_the_name)
    with pytest.raises(UserError, match=name):
        small_trainer(tmp_path, max_steps=1).train()


def test_trainers_own_upload_is_out_of_reach(hub, tmp_path, monkeypatch):
    release_that_renames("_push_from_checkpoint", monkeypatch, keeps_the_name=False)
    trainer = small_trainer(tmp_path, max_steps=1, push_to_hub=True, hub_model_id="your-name/tuned")
    trainer.train()
    files = hub.repos["your-name/tuned"].files()
    assert "model.safetensors" in files and "training_args.bin" not in files and trainer.args.push_to_hub
