"""The model in the package. The loopback Hub is empty, so nothing here can come from it."""

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from modeling_vanilla import Translator
from modeling_vanilla.pretrained.bundled import BUNDLED_MODEL
from modeling_vanilla.training.run import train
from modeling_vanilla.training.run.recipe import read_recipe
from tests.test_docs import ROOT
from tests.training.helpers import write_corpus
from vanilla_cli.main import main

STATION = "Where is the station?", "Wo ist der Bahnhof?"


def test_it_takes_at_most_12_mb_in_16_bits_and_loads_in_32():
    assert sum(file.stat().st_size for file in BUNDLED_MODEL.iterdir()) <= 12_000_000
    assert {weight.dtype for weight in load_file(BUNDLED_MODEL / "model.safetensors").values()} == {torch.float16}
    assert Translator.from_pretrained().model.dtype == torch.float32


def test_it_has_the_shape_of_its_recipe():
    wanted = read_recipe(ROOT / "configuration/tatoeba-en-de.yaml", output_dir="out").config
    config = Translator.from_pretrained().model.config
    assert {name: getattr(config, name) for name in wanted} == wanted


def test_the_command_translates_with_it_and_says_so(capsys):
    main(["translate", STATION[0]])
    printed = capsys.readouterr()
    assert printed.out == f"{STATION[1]}\n"
    assert printed.err.startswith("Using the bundled model, English to German")
    assert printed.err.endswith(f"{BUNDLED_MODEL}\n")


def test_the_auto_classes_open_its_folder():
    model, tokenizer = (kind.from_pretrained(BUNDLED_MODEL) for kind in (AutoModelForSeq2SeqLM, AutoTokenizer))
    ids = model.generate(**tokenizer(STATION[0], return_tensors="pt"))
    assert tokenizer.decode(ids[0], skip_special_tokens=True) == STATION[1]


@pytest.mark.parametrize("missing", ["", "no/such/folder"])
def test_a_wrong_or_empty_name_never_falls_back_to_it(missing, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["translate", "--model", missing, STATION[0]])
    assert capsys.readouterr().out == ""


def test_a_model_tuned_from_it_keeps_the_licence_and_the_credit(tmp_path):
    files = write_corpus(tmp_path)
    train(model=BUNDLED_MODEL, train=files, valid_size=2, max_steps=1, batch_tokens=64, output_dir=tmp_path / "tuned")
    assert "license: cc-by-2.0" in (tmp_path / "tuned/README.md").read_text()
    assert "tatoeba.org" in (tmp_path / "tuned/NOTICE").read_text()
