import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from filelock import FileLock
from safetensors.torch import load_file, save_file

from modeling_vanilla import Translator, UserError
from modeling_vanilla.training.run import train
from modeling_vanilla.training.run.averaging import average
from tests.toy_translator import save_toy_translator, toy_pairs, toy_translator
from tests.training.helpers import as_arguments, assert_same_weights, run_options, write_corpus
from vanilla_cli.main import main

CONFIGURATION = Path(__file__).parents[2] / "configuration"


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != "lock"}


def test_one_command_takes_200_pairs_to_a_translator(tmp_path, capsys):
    files, output = write_corpus(tmp_path), str(tmp_path / "model")
    command = ["train", "--train", *files, "--source-lang", "en", "--target-lang", "de", "--output-dir", output]
    main(command)
    printed = capsys.readouterr()
    assert "Held out 10 pairs" in printed.err
    assert "supports a vocabulary of" in printed.err
    assert all(text in printed.out for text in ("BLEU", "tokens/s", "reference", f"vanilla translate --model {output}"))
    english, german = zip(*toy_pairs()[200:250], strict=True)
    translations = Translator.from_pretrained(output)(english)
    assert sum(got == wanted for got, wanted in zip(translations, german, strict=True)) >= 45
    assert {"README.md", "curves.png"} <= {path.name for path in Path(output).iterdir()}

    before = contents(output)
    main(command)
    assert "already finished" in capsys.readouterr().err
    assert contents(output) == before


def test_another_run_or_other_data_is_refused_and_changes_nothing(tmp_path):
    write_corpus(tmp_path)
    train(**run_options(tmp_path, max_steps=2))
    before = contents(tmp_path / "model")
    with pytest.raises(UserError, match="differs in: max_steps"):
        train(**run_options(tmp_path, max_steps=3))
    write_corpus(tmp_path, pairs=toy_pairs()[1:201])
    with pytest.raises(UserError, match="differs in: training data"):
        train(**run_options(tmp_path, max_steps=2))
    assert contents(tmp_path / "model") == before


def test_a_run_that_failed_before_its_first_checkpoint_can_be_corrected(tmp_path):
    write_corpus(tmp_path)
    with pytest.raises(UserError, match="diverged"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.Tensor, "isfinite", lambda tensor: torch.zeros_like(tensor, dtype=torch.bool))
        train(**run_options(tmp_path, max_steps=2))
    assert train(**run_options(tmp_path, max_steps=1, schedule="paper")).steps == 1
    assert json.loads((tmp_path / "model/_run/plan.json").read_text())["plan"]["training"]["warmup_steps"] == 4000


def test_a_moved_and_partly_deleted_model_is_written_again_from_the_checkpoint(tmp_path, capsys):
    write_corpus(tmp_path)
    settings = {"max_steps": 2, "eval_steps": 1, "valid_size": 2}
    train(**run_options(tmp_path, **settings))
    moved = (tmp_path / "model").rename(tmp_path / "moved")
    (moved / "model.safetensors").unlink()
    shutil.rmtree(moved / "_run/snapshots")
    train(**run_options(tmp_path, "moved", **settings))
    assert "Resuming" in capsys.readouterr().err
    assert_same_weights(moved, moved / "_run/checkpoints/checkpoint-2")


def test_a_folder_that_holds_something_else_or_is_in_use_is_refused(tmp_path):
    write_corpus(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(UserError, match="holds something else"):
        train(**run_options(tmp_path, "."))
    assert contents(tmp_path) == before
    with FileLock(tmp_path / "model/_run/lock"), pytest.raises(UserError, match="another process"):
        train(**run_options(tmp_path))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train": ["train.en", "missing.de"]}, "missing.de"),
        ({"train": ["train.en", "short.de"]}, "short.de"),
        ({"valid": ["train.en", "short.de"]}, "short.de"),
        ({"lerning_rate": 1}, "Did you mean learning_rate"),
        ({"max_minutes": "soon"}, "max_minutes must be a number"),
        ({"max_minutes": -1}, "max_minutes must be above 0"),
        ({"num_heads": 5}, "num_heads must be a divisor"),
        ({"num_heads": 0}, "num_heads must be a positive"),
        ({"d_model": -4}, "d_model must be a positive"),
        ({"preset": "huge"}, "preset must be one of"),
        ({"optim": "magic"}, "magic"),
        ({"report_to": "nowhere"}, "nowhere"),
        ({"lr_scheduler_type": "warmup_stable_decay"}, "num_decay_steps"),
        ({"save_strategy": "best"}, "leave out save_strategy"),
        ({"fp16": True}, "fp16 needs a GPU"),
        ({"fsdp": True}, "fsdp shares a model"),
        ({"r_drop": -1}, "r_drop must be 0 or more"),
        ({"seed": 2**32}, "seed must be from 0"),
        ({"target_lang": "null"}, "--target-lang"),
        ({"swaps": -1}, "swaps must be from 0"),
        ({"gnmt_alpha": "nan"}, "gnmt_alpha must be from"),
        ({"keep": "everything"}, "--keep takes"),
        ({"license": "Apache 2.0"}, "Did you mean apache-2.0"),
        ({"model": "."}, "never changed"),
    ],
)
def test_a_mistake_exits_2_with_one_message_and_leaves_the_folder_usable(
    tmp_path, monkeypatch, capsys, change, message
):
    monkeypatch.chdir(tmp_path)
    write_corpus(tmp_path)
    write_corpus(tmp_path, "short", toy_pairs()[:5])
    with pytest.raises(SystemExit) as stop:
        main(["train", *as_arguments(run_options(tmp_path, **change))])
    assert stop.value.code == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "model/_run/plan.json").exists()


def test_help_imports_no_library():
    code = "import sys, atexit; atexit.register(lambda: print('torch' in sys.modules)); import vanilla_cli.__main__"
    for command in ([], ["train"]):
        printed = subprocess.run([sys.executable, "-c", code, *command, "--help"], capture_output=True, text=True)
        assert printed.stdout.startswith("usage: vanilla")
        assert printed.stdout.endswith("False\n")


@pytest.mark.parametrize(("recipe", "language"), [("base", "de"), ("big", "de"), ("big-en-fr", "fr")])
def test_the_papers_recipes_run_on_a_dataset_laid_out_like_wmt14(tmp_path, recipe, language):
    rows = [{"translation": {"en": english, language: other}} for english, other in toy_pairs()]
    for split, part in (("train", rows[:100]), ("validation", rows[100:104])):
        Dataset.from_list(part).to_parquet(tmp_path / "wmt14" / f"{language}-en" / f"{split}.parquet")
    card = f"---\nconfigs:\n- config_name: {language}-en\n  data_dir: {language}-en\n---\n"
    (tmp_path / "wmt14/README.md").write_text(card)
    small = {"d_model": 16, "d_ff": 16, "encoder_layers": 1, "decoder_layers": 1, "max_steps": 2, "logging_steps": 1}
    result = train(CONFIGURATION / f"{recipe}.yaml", dataset=tmp_path / "wmt14", output_dir=tmp_path / "model", **small)
    (group, _) = torch.load(tmp_path / "model/_run/checkpoints/checkpoint-2/optimizer.pt")["param_groups"]
    assert (group["betas"], group["eps"], group["weight_decay"]) == ((0.9, 0.98), 1e-9, 0)
    assert group["lr"] == pytest.approx(16**-0.5 * 3 * 4000**-1.5)
    config = json.loads((tmp_path / "model/config.json").read_text())
    assert (config["dropout"], config["label_smoothing"]) == (0.3 if recipe == "big" else 0.1, 0.1)
    plan = json.loads((tmp_path / "model/_run/plan.json").read_text())["plan"]
    assert (plan["swaps"], plan["chooses_length_penalty"], result.gnmt_alpha) == (0, False, 0.6)


def test_averaging_is_the_arithmetic_mean(tmp_path):
    weights = torch.randn(3, 4, 5)
    for index, weight in enumerate(weights):
        save_file({"weight": weight}, tmp_path / f"{index}.safetensors")
    torch.testing.assert_close(average(list(tmp_path.iterdir())), {"weight": weights.mean(0)})


def fine_tune(folder, pairs, **options):
    start = folder / "start"
    if not start.exists():
        save_toy_translator(start)
    files = write_corpus(folder, pairs=pairs[:200]), write_corpus(folder, "valid", pairs[195:215])
    settings = {"output_dir": folder / "tuned", "batch_tokens": 256, "use_cpu": True, **options}
    return train(model=start, train=files[0], valid=files[1], **settings)


def test_fine_tuning_learns_in_fp32_removes_overlap_and_leaves_its_start(tmp_path, capsys):
    save_toy_translator(tmp_path / "start")
    toy_translator()[0].half().save_pretrained(tmp_path / "start")
    before = contents(tmp_path / "start")
    swapped = [(en, de.replace("Katze", "?").replace("Kuh", "Katze").replace("?", "Kuh")) for en, de in toy_pairs()]
    result = fine_tune(tmp_path, swapped, max_steps=80, dropout=0.05)
    assert result.scores.chrf > result.scores_before.chrf + 5
    assert "Took 5 pairs out of training" in capsys.readouterr().err
    assert {weight.dtype for weight in load_file(tmp_path / "tuned/model.safetensors").values()} == {torch.float32}
    assert contents(tmp_path / "start") == before


@pytest.mark.parametrize("rate", [0, 0.5])
def test_fine_tuning_that_gains_nothing_keeps_the_start(tmp_path, rate):
    result = fine_tune(tmp_path, toy_pairs(), max_steps=4, learning_rate=rate)
    assert result.kept == "the starting model"
    assert (result.scores_after == result.scores_before) == (rate == 0)
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("start", "tuned")))


@pytest.mark.slow
def test_the_demo_translates_sentences_that_it_has_not_seen(tmp_path, capsys):
    main(["demo", "--output-dir", str(tmp_path)])
    printed = capsys.readouterr().out
    assert "synthetic" in printed
    assert "나는 피자가 먹고 싶다\n    -> I want to eat pizza\n" in printed
    assert (tmp_path / "attention.html").exists()
