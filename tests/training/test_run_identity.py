"""A run knows its inputs by their content, keeps them apart from validation, and leaves none of them behind."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest
from datasets import Dataset

from modeling_vanilla import UserError
from modeling_vanilla.training.run import starting_model, train
from tests.toy_translator import save_toy_translator, toy_pairs, toy_translator
from tests.training.helpers import files_holding, run_options, write_corpus

PAIRS = toy_pairs()[:40]


def tuning_options(folder, model):
    files = write_corpus(folder, pairs=PAIRS)
    return {"model": model, "train": files, "output_dir": folder / "tuned", "max_steps": 1, "use_cpu": True}


@pytest.mark.parametrize("has_valid", [False, True])
def test_a_finished_folder_holds_no_text_and_answers_the_same_again(tmp_path, has_valid):
    pairs = [(english.replace(" the", "\u00a0the") + " ", german) for english, german in PAIRS]
    write_corpus(tmp_path, pairs=pairs[:30])
    valid = {"valid": write_corpus(tmp_path, "valid", pairs[30:])} if has_valid else {"valid_size": 6}
    options = run_options(tmp_path, max_steps=2, hub_token="hf_not_to_be_kept", **valid)
    result = train(**options)
    assert files_holding(tmp_path / "model", [*sum(PAIRS, ()), str(tmp_path / "train"), "hf_not_to_be_kept"]) == []
    assert not any((tmp_path / "model").rglob("*.arrow"))
    assert len(result.samples) == 3
    assert train(**options) == result


def test_the_weights_are_as_readable_as_the_other_files(tmp_path):
    write_corpus(tmp_path, pairs=PAIRS)
    umask = os.umask(0o027)
    try:
        train(**run_options(tmp_path, max_steps=1))
    finally:
        os.umask(umask)
    assert {stat.S_IMODE(file.stat().st_mode) for file in (tmp_path / "model").glob("*.*")} == {0o640}


@pytest.mark.parametrize("save", ["save_to_disk", "to_parquet"])
def test_a_dataset_may_move_but_not_change(tmp_path, save):
    def write(name, pairs):
        shutil.rmtree(tmp_path / name, ignore_errors=True)
        dataset = Dataset.from_list([{"translation": {"en": english, "de": german}} for english, german in pairs])
        getattr(dataset, save)(tmp_path / name / ("train.parquet" if save == "to_parquet" else ""))
        return run_options(tmp_path, train=None, dataset=tmp_path / name, max_steps=1)

    options = write("here", PAIRS)
    result = train(**options)
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    assert train(**{**options, "dataset": tmp_path / "there"}) == result
    same_size = [(english.replace("cat", "cow"), german) for english, german in PAIRS]
    with pytest.raises(UserError, match="differs in: training data"):
        train(**write("here", same_size))


def test_a_starting_model_may_move_but_not_change_and_is_loaded_once(tmp_path, monkeypatch):
    loads, load = [], starting_model.load
    monkeypatch.setattr(starting_model, "load", lambda *args, **options: loads.append(1) or load(*args, **options))
    result = train(**tuning_options(tmp_path, save_toy_translator(tmp_path / "start")))
    moved = (tmp_path / "start").rename(tmp_path / "moved")
    (moved / "README.md").write_text("Another card.")
    assert train(**tuning_options(tmp_path, moved)) == result
    assert len(loads) == 1
    model = toy_translator()[0]
    model.lm_head.weight.data[5] += 1
    model.save_pretrained(moved)
    with pytest.raises(UserError, match="differs in: model"):
        train(**tuning_options(tmp_path, moved))


def test_a_starting_model_on_the_hub_is_known_by_its_files(hub, tmp_path):
    hub.serve(save_toy_translator(tmp_path / "start"), "someone/toy")
    result = train(**tuning_options(tmp_path, "someone/toy"))
    assert train(**tuning_options(tmp_path, tmp_path / "start")) == result
    search = tmp_path / "start/generation_config.json"
    search.write_text(json.dumps({**json.loads(search.read_text()), "num_beams": 2}))
    hub.serve(tmp_path / "start", "someone/toy")
    with pytest.raises(UserError, match="differs in: model"):
        train(**tuning_options(tmp_path, "someone/toy"))


def test_the_cure_for_training_longer_works(tmp_path):
    write_corpus(tmp_path, pairs=PAIRS)
    train(**run_options(tmp_path, max_steps=1))
    with pytest.raises(UserError, match=f"--model {tmp_path / 'model'} and a new --output-dir"):
        train(**run_options(tmp_path, max_steps=2))
    assert train(**tuning_options(tmp_path, tmp_path / "model")).scores_before


def test_validation_sentences_are_taken_out_of_training_however_they_are_spelt(tmp_path, capsys):
    write_corpus(tmp_path, pairs=[*PAIRS, (PAIRS[0][0], "Eine andere Übersetzung.")])
    valid = [(f" {english.replace(' ', chr(0xA0))}", german) for english, german in PAIRS[:5]]
    train(**run_options(tmp_path, max_steps=1, valid=write_corpus(tmp_path, "valid", valid)))
    assert "Took 6 pairs out of training" in capsys.readouterr().err
    assert json.loads((tmp_path / "model/_run/plan.json").read_text())["data"][0][0] == 35


def test_validating_on_the_training_pairs_needs_keep(tmp_path):
    options = run_options(tmp_path, max_steps=1, valid=write_corpus(tmp_path, pairs=PAIRS))
    with pytest.raises(UserError, match="--keep in_validation"):
        train(**options)
    assert train(**options, keep="in_validation").steps == 1


def test_slipped_lines_stop_a_run_until_keep_overrides_it(tmp_path):
    lines = [f"{number} " + "word " * (1 + number * 7919 % 31) for number in range(600)]
    write_corpus(tmp_path, pairs=list(zip(lines, lines[:100] + lines[101:] + ["end"], strict=True)))
    options = run_options(tmp_path, max_steps=1, valid_size=2)
    with pytest.raises(UserError, match="--keep slipped_lines"):
        train(**options)
    assert not any(Path(options["output_dir"]).rglob("*.safetensors"))
    assert train(**options, keep="slipped_lines") == train(**options)
    with pytest.raises(UserError, match="differs in: training data"):
        train(**options, keep=["slipped_lines", "length_ratio"])
