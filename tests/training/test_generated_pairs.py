import json
import os
import signal
from pathlib import Path

import pytest

from modeling_vanilla import Translator, UserError, VanillaConfig
from modeling_vanilla.training import run
from modeling_vanilla.training.run import generated, train
from modeling_vanilla.training.run.plan import Machine, choose_size, layer_parameters
from modeling_vanilla.training.run.recipe import Recipe
from modeling_vanilla.training.trainer.budget import Budget
from modeling_vanilla.translation.results import Finding, Translation
from tests.toy_translator import save_toy_translator, sides, toy_pairs
from tests.training.helpers import assert_same_weights, files_holding, run_options, run_ranks, trained_on, write_corpus

PAIRS, VALID, PLAIN = toy_pairs()[:40], toy_pairs()[40:42], toy_pairs()[42:62]
ENGLISH_OF = {german: english for english, german in toy_pairs()}


def with_plain_text(folder, lines, **options):
    write_corpus(folder, pairs=PAIRS)
    (folder / "plain.txt").write_text("\n".join(lines), encoding="utf-8")
    options = {"valid": write_corpus(folder, "valid", VALID), "monolingual": str(folder / "plain.txt"), **options}
    return run_options(folder, **{"max_steps": 4, "swaps": 0, **options})


@pytest.fixture
def asked(monkeypatch):
    """A reverse model of a few steps writes nothing usable, so a dictionary answers. Returns what it was asked."""

    def translate(translator, texts, **_):
        assert (translator.model.config.source_lang, translator.model.config.target_lang) == ("de", "en")
        asked.extend(texts)
        odd = {"Miau.": Translation((VALID[0][0],)), "Muh.": Translation(("moo moo",), findings=(Finding("loop"),))}
        return [odd.get(text) or Translation((ENGLISH_OF[text],)) for text in texts]

    asked = []
    monkeypatch.setattr(Translator, "translate", translate)
    return asked


def test_back_translations_are_marked_and_hold_no_validation_sentence(tmp_path, asked):
    german = sides(PLAIN)[1]
    rows = trained_on(**with_plain_text(tmp_path, [*german, "", german[0], f" {VALID[1][1]}", "Miau.", "Muh."]))
    assert asked == [*german, "Miau.", "Muh."]
    assert sorted(rows) == sorted(PAIRS + [(f"<s> {source}", target) for source, target in PLAIN])


def test_a_run_resumes_in_each_stage_and_translates_nothing_twice(tmp_path, asked, monkeypatch):
    def stop_at_each_first_step(budget, args, state, *others, **options):
        steps.append(state.global_step)
        if state.global_step == 1:
            os.kill(os.getpid(), signal.SIGINT)
        on_step_end(budget, args, state, *others, **options)

    def stop_at_the_second_chunk(translator, texts, **options):
        if len(asked) == 8 and not stopped:
            stopped.append(True)
            raise KeyboardInterrupt
        return translate(translator, texts, **options)

    options = with_plain_text(tmp_path, sides(PLAIN)[1])
    train(**options | {"output_dir": tmp_path / "whole"})
    asked.clear()
    on_step_end, translate, steps, stopped = Budget.on_step_end, Translator.translate, [], []
    monkeypatch.setattr(Budget, "on_step_end", stop_at_each_first_step)
    monkeypatch.setattr(Translator, "translate", stop_at_the_second_chunk)
    monkeypatch.setattr(generated, "CHUNK", 8)
    for _ in ("the reverse model", "translating", "the final model"):
        with pytest.raises(KeyboardInterrupt):
            train(**options)
    assert files_holding(tmp_path / "model", sides(PLAIN)[0])
    train(**options)
    assert (steps, asked) == ([1, 2, 1, 2, 3, 4], sides(PLAIN)[1])
    assert_same_weights(tmp_path / "model", tmp_path / "whole")
    assert not files_holding(tmp_path / "model", [text for pair in PAIRS + PLAIN for text in pair])
    assert "a reverse model wrote for plain text: 20" in (tmp_path / "model/README.md").read_text()
    with pytest.raises(UserError, match="differs in: monolingual"):
        train(**with_plain_text(tmp_path, sides(PLAIN)[1][1:]))


def test_a_student_learns_from_the_teachers_translations_too(tmp_path):
    teacher = save_toy_translator(tmp_path / "private-path" / "big")
    (teacher / "README.md").write_text("---\nlicense: cc-by-4.0\nbase_model: someone/original\n---\n")
    pairs = [(english, german.replace("Die", "Eine")) for english, german in PAIRS]  # which the teacher never writes
    write_corpus(tmp_path, pairs=pairs)
    options = run_options(tmp_path, teacher=teacher, valid=write_corpus(tmp_path, "valid", pairs[:2]), max_steps=2)
    options |= {"source_lang": None, "target_lang": None, "keep": "in_validation", "swaps": 0}
    sources = sides(PAIRS[2:])[0]
    taught = list(zip(sources, Translator.from_pretrained(teacher)(sources), strict=True))
    assert sorted(trained_on(**options)) == sorted(pairs + taught)

    result = train(**options)
    assert result.num_beams == json.loads(Path(result.output_dir, "generation_config.json").read_text())["num_beams"]
    card = Path(result.output_dir, "README.md").read_text()
    assert "the teacher wrote: 38\n- Teacher: big, which derives from someone/original (licence: cc-by-4.0)\n" in card
    assert not files_holding(result.output_dir, ["private-path", *sides(taught)[1]])


@pytest.mark.parametrize("preset", ["small", "base", "big"])
def test_a_student_has_a_shallow_decoder_and_at_most_half_the_teachers_layers_weights(preset):
    teacher = VanillaConfig.from_preset(preset)
    student = VanillaConfig(**choose_size(Recipe("", []), 10**10, Machine(True, 1e15), teacher))
    assert student.encoder_layers >= 4 * student.decoder_layers
    assert 1 / 10 < layer_parameters(student) / layer_parameters(teacher) <= 1 / 2


def test_mistakes_are_found_before_any_training(tmp_path, monkeypatch):
    monkeypatch.delattr(run, "fit")
    for lines, message in ((sides(PLAIN)[0], "seems to be in the source language"), (["", " "], "holds no sentence")):
        with pytest.raises(UserError, match=message):
            train(**with_plain_text(tmp_path, lines))
    teacher = save_toy_translator(tmp_path / "teacher")
    with pytest.raises(UserError, match=r"--teacher .* This model translates en to de"):
        train(**with_plain_text(tmp_path, sides(PLAIN)[1], teacher=teacher, both_directions=True))


def train_with(options):
    train(**options)


@pytest.mark.slow
def test_two_processes_go_through_the_stages_together(tmp_path):
    teacher = str(save_toy_translator(tmp_path / "teacher"))
    assert run_ranks(2, train_with, with_plain_text(tmp_path, sides(PLAIN)[1], teacher=teacher)) == [0, 0]
    assert "the teacher wrote: 40" in (tmp_path / "model/README.md").read_text()
