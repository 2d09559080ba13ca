import pytest
from datasets import Dataset

from modeling_vanilla import Translator
from modeling_vanilla.evaluation.scoring import score
from modeling_vanilla.training.run import selection, train
from tests.toy_translator import sides, toy_pairs, toy_translator
from tests.training.helpers import run_options, write_corpus

ENGLISH, GERMAN = sides(toy_pairs()[200:300])


def cut_short_unless(best_alpha):
    """Stands in for translating: the further the model's penalty is from the best, the more sentences lose a word."""

    def translate(translator, sources, protect=True):
        spoilt = round(30 * abs(translator.model.generation_config.gnmt_alpha - best_alpha))
        return [text.rsplit(" ", 1)[0] for text in GERMAN[:spoilt]] + GERMAN[spoilt:]

    return translate


@pytest.mark.parametrize("best_alpha", selection.ALPHAS)
def test_the_best_penalty_is_found_above_or_below_the_papers(monkeypatch, best_alpha):
    monkeypatch.setattr(selection, "translate", cut_short_unless(best_alpha))
    model, tokenizer = toy_translator()
    valid = Dataset.from_dict({"source": ENGLISH, "target": GERMAN})
    validation = selection.Validation(model, tokenizer, {("en", "de"): valid}, None)
    chosen, _ = selection.choose_length_penalty(validation, selection.mean_of(validation.scores()))
    assert model.generation_config.gnmt_alpha == chosen == best_alpha


@pytest.mark.parametrize(("given", "saved"), [(None, 1.5), (0.6, 0.6), (0, 0)])
def test_a_run_saves_the_penalty_that_it_chose_or_was_given(tmp_path, monkeypatch, given, saved):
    monkeypatch.setattr(selection, "translate", cut_short_unless(1.5))
    write_corpus(tmp_path)
    valid = write_corpus(tmp_path, "valid", toy_pairs()[200:300])
    assert train(**run_options(tmp_path, valid=valid, max_steps=1, gnmt_alpha=given)).gnmt_alpha == saved
    assert Translator.from_pretrained(tmp_path / "model").model.generation_config.gnmt_alpha == saved


def test_the_reported_score_is_that_of_the_saved_model(tmp_path):
    write_corpus(tmp_path)
    result = train(**run_options(tmp_path, valid=write_corpus(tmp_path, "valid", toy_pairs()[200:300]), max_steps=40))
    translations = Translator.from_pretrained(tmp_path / "model")(ENGLISH, split_sentences=False)
    assert score(translations, [GERMAN], "de") == result.scores
