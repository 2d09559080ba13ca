import json
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from sacrebleu import corpus_chrf

from modeling_vanilla import Translator, UserError
from modeling_vanilla.training import run
from modeling_vanilla.training.run import train
from tests.markdown import python_of
from tests.pretrained.many_languages import TEXTS, multilingual
from tests.toy_translator import save_toy_translator, sides, toy_pairs
from tests.training.helpers import as_arguments, run_options, trained_on, write_corpus
from vanilla_cli.main import main


def test_one_model_learns_both_directions_and_scores_each(tmp_path, capsys, monkeypatch):
    write_corpus(tmp_path)
    valid = toy_pairs()[-20:]
    options = run_options(tmp_path, valid=write_corpus(tmp_path, "valid", valid), swaps=0, eval_steps=1000)
    options |= {"max_steps": 200, "learning_rate": 0.02, "dropout": 0}
    main(["train", *as_arguments(options), "--both-directions"])
    printed = capsys.readouterr().out
    result = train(**options, both_directions=True)  # finished, so this is the stored one
    assert "--source-lang en --target-lang de" in printed
    assert result.samples[0][0] == valid[0][0]

    english, german = sides(valid)
    for name, sources, references in (("en to de", english, german), ("de to en", german, english)):
        translations = Translator.from_pretrained(result.output_dir, target_lang=name[-2:])(sources)
        chrf = corpus_chrf(translations, [references]).score
        assert result.directions[name].chrf == pytest.approx(chrf) and chrf > 50
        assert f"{name}: BLEU" in printed
    assert result.scores.chrf == pytest.approx(sum(each.chrf for each in result.directions.values()) / 2)

    monkeypatch.chdir(result.output_dir)
    card = ModelCard.load("README.md")
    assert "It translates en to de, de to en." in card.text and "| Validation pairs, de to en |" in card.text
    assert {each.dataset_config for each in card.data.eval_results} == {"en-to-de", "de-to-en"}
    exec(python_of(Path("README.md"))[0], {})


def test_a_small_direction_is_sampled_up_and_no_direction_trains_on_a_validation_sentence(tmp_path):
    pairs = toy_pairs()[:165]
    shouted = [(english, german.upper()) for english, german in pairs[:45]]
    small = {"train": write_corpus(tmp_path, "small", shouted), "target_lang": "nl"}
    small["valid"] = write_corpus(tmp_path, "small-valid", shouted[:3])
    for files in (small["train"], small["valid"]):
        files[1] = str(Path(files[1]).rename(files[1][:-2] + "nl"))
    write_corpus(tmp_path, pairs=pairs)
    options = run_options(tmp_path, corpora=[small], valid=write_corpus(tmp_path, "valid", pairs[3:5]))
    rows = trained_on(**options, both_directions=True)

    expected = []
    for language, corpus, times in (("de", pairs[5:], 1), ("nl", shouted[5:], 2)):
        # The two directions into English are each a direction of their own.
        expected += times * [row for a, b in corpus for row in ((f"<2{language}> {a}", b), (f"<2en> {b}", a))]
    assert sorted(rows) == sorted(expected)


def test_other_spellings_of_a_language_are_no_new_direction(tmp_path):
    write_corpus(tmp_path, pairs=toy_pairs()[:20])
    other = {"train": write_corpus(tmp_path, "other", toy_pairs()[20:30]), "source_lang": "eng", "target_lang": "de-DE"}
    rows = trained_on(**run_options(tmp_path, corpora=[other]))
    assert len(rows) == 29 and set(rows) < set(toy_pairs())


def test_a_trained_model_is_given_the_way_back(tmp_path):
    write_corpus(tmp_path, pairs=toy_pairs()[:20])
    start = save_toy_translator(tmp_path / "start")
    files, output = run_options(tmp_path)["train"], tmp_path / "model"
    result = train(model=start, train=files, output_dir=output, both_directions=True, max_steps=1, use_cpu=True)
    old, new = (json.loads((folder / "config.json").read_text())["vocab_size"] for folder in (start, output))
    assert new == old + 2 and result.scores_before is None
    assert Translator.from_pretrained(output, target_lang="de")(result.samples[0][0]) == result.samples[0][1]


@pytest.mark.parametrize("name", ["m2m100_418M", "nllb-200-distilled-600M"])
def test_an_imported_model_trains_on_the_ids_that_its_own_tokenizer_gives(tmp_path, monkeypatch, name):
    def fit(recipe, start, prepared, folder):
        rows.extend(prepared.train)
        raise KeyboardInterrupt

    original, rows = multilingual(name, tmp_path / "original"), []
    files = write_corpus(tmp_path, pairs=list(zip(TEXTS["en"], TEXTS["de"], strict=True)))
    options = {"train": files, "valid": files, "keep": "in_validation", "source_lang": "en", "target_lang": "de"}
    monkeypatch.setattr(run, "fit", fit)
    with pytest.raises(KeyboardInterrupt):
        train(model=original.folder, both_directions=True, output_dir=tmp_path / "model", use_cpu=True, **options)
    batches = original.batch("en", "de"), original.batch("de", "en")
    for side in ("input_ids", "labels"):
        assert [row[side] for row in rows] == [ids[ids != 1].tolist() for batch in batches for ids in batch[side]]


def test_validation_in_a_direction_that_is_not_trained_is_refused(tmp_path, monkeypatch):
    files = write_corpus(tmp_path)
    options = run_options(tmp_path, train=None, corpora=[{"train": files, "target_lang": "de"}], valid=files)
    monkeypatch.delattr(run, "prepare")
    with pytest.raises(UserError, match="would validate en to fr, but the run trains en to de"):
        train(**options | {"target_lang": "fr"})
    with pytest.raises(UserError, match="two different languages"):
        train(**run_options(tmp_path, target_lang="en", both_directions=True))
