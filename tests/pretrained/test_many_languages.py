import shutil

import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file

from modeling_vanilla import Translator, UserError
from modeling_vanilla.data.multilingual import add_directions, language_tokens
from modeling_vanilla.explain.explanation import explain
from modeling_vanilla.pretrained.loading import load
from modeling_vanilla.server.directions import Directions, directions_of
from modeling_vanilla.translation.batching import search
from modeling_vanilla.translation.protection.alignment import tokens_of_words
from tests.acceleration.compiled import has, program_of
from tests.markdown import python_of
from tests.pretrained.many_languages import TEXTS, multilingual
from tests.pretrained.originals import write_json
from tests.pretrained.published import MULTILINGUAL
from vanilla_cli.main import main

BOTH_WAYS = [("en", "de"), ("de", "en")]
only_nllb = pytest.mark.parametrize("original", ["nllb-200-distilled-600M"], indirect=True)


@pytest.fixture(scope="module", params=MULTILINGUAL)
def original(request, tmp_path_factory):
    made = multilingual(request.param, tmp_path_factory.mktemp(request.param) / "original")
    (made.folder / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    main(["import", str(made.folder), "--output-dir", str(made.folder.with_name("imported"))])
    return made


@pytest.fixture(scope="module")
def translator(original):
    return Translator.from_pretrained(original.folder.with_name("imported"), precision="fp32")


def unpadded(rows):
    return [row[row != 1].tolist() for row in rows]


def test_ids_and_logits_are_the_originals(original, translator):
    for model, tokenizer in (load(original.folder), (translator.model, translator.tokenizer)):
        for source, target in BOTH_WAYS:
            batch, tokens = original.batch(source, target), language_tokens(model.config, tokenizer, source, target)
            ours = tokenizer(TEXTS[source], text_target=TEXTS[target])
            assert list(map(tokens.source, ours.input_ids)) == unpadded(batch.input_ids)
            # The first mBART moves the language from the end of its labels to the start of the decoder's input.
            labels = [ids[:-1] if tokens.decoder_start else ids for ids in unpadded(batch.labels)]
            assert list(map(tokens.target, ours.labels)) == labels
        start = {"decoder_input_ids": batch.pop("labels")[:, :5]}
        torch.testing.assert_close(
            model(**batch, **start).logits, original.model(**batch, **start).logits, atol=1e-4, rtol=1e-4
        )


@pytest.mark.parametrize(("source", "target"), BOTH_WAYS)
def test_beams_and_scores_are_the_originals(original, translator, source, target):
    options = {"num_beams": 4, "num_return_sequences": 4, "return_dict_in_generate": True, "output_scores": True}
    expected, tokens = original.generate(source, target, **options), translator.languages(source, target)
    sources = list(map(tokens.source, translator.tokenizer(TEXTS[source]).input_ids))
    found = search(translator.model, sources, precision="fp32", n_best=4, num_beams=4, **tokens.generate_options)
    found = [one for beams in found for one in beams]
    assert not has("avx2") or program_of(translator.model)
    assert [one.ids for one in found] == [ids[1 : ids.index(2, 1)] for ids in expected.sequences.tolist()]
    assert [one.score for one in found] == pytest.approx(expected.sequences_scores.tolist(), abs=1e-3)

    texts = original.tokenizer.batch_decode(original.generate(source, target), skip_special_tokens=True)
    languages = {"source_lang": source, "target_lang": target}
    written = translator.translate(TEXTS[source], protect=False, **languages)
    assert [one.text for one in written] == texts
    assert len(set(texts)) > 1 and texts[0].startswith(TEXTS[target][0][:3])  # it reads its source and its language
    assert translator.score(TEXTS[source][0], texts[0], **languages).score == pytest.approx(written[0].score, abs=1e-3)


def test_the_attention_page_and_the_alignment_know_where_the_languages_stand(original, translator):
    explanation = explain(translator, TEXTS["de"][0], source_lang="de", target_lang="en")
    assert explanation.trace.encoder.ids == unpadded(original.batch("de", "en").input_ids)[0]
    assert explanation.trace.decoder.ids == original.generate("de", "en")[0, : len(explanation.target_tokens)].tolist()
    assert len(explanation.source_tokens) == len(explanation.trace.encoder.ids) and explanation.html()
    ids, words = tokens_of_words(
        translator.tokenizer, "Die Kuh", [3, 7], "text", translator.languages("de", "en").source, 99
    )
    assert [translator.tokenizer.decode(torch.tensor(ids)[row > 0]) for row in words] == ["Die", "Kuh"]


def test_a_missing_or_unknown_language_lists_the_models(translator):
    for languages, problem in [
        ({}, "--target-lang"),
        ({"target_lang": "de"}, "--source-lang"),
        ({"source_lang": "en", "target_lang": "tlh"}, "into 'tlh'"),
    ]:
        with pytest.raises(UserError, match=f"{problem}.*translates between .*de, .*ko, "):
            translator("The cat.", **languages)


def test_a_script_with_a_small_share_of_the_vocabulary_is_still_translated(translator):
    assert "script" not in [
        one.kind for one in translator.translate("학생", source_lang="ko", target_lang="en").findings
    ]


@pytest.mark.parametrize("original", ["m2m100_418M"], indirect=True)
def test_an_m2m100_tokenizer_that_does_not_list_its_languages_keeps_their_ids(original, tmp_path):
    folder = shutil.copytree(original.folder, tmp_path / "bare")
    (folder / "added_tokens.json").unlink(missing_ok=True)
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "M2M100Tokenizer"})
    weights = load_file(folder / "model.safetensors") | {"model.encoder.embed_positions.weights": torch.ones(9, 32)}
    torch.save(weights, folder / "pytorch_model.bin")  # as an old release wrote them
    (folder / "model.safetensors").rename(tmp_path / "unused")
    assert load(folder)[1].get_vocab() == original.tokenizer.get_vocab()


def test_fine_tuning_can_add_a_language(original):
    model, tokenizer = load(original.folder)
    before = language_tokens(model.config, tokenizer, "en", "de")
    model.config.update(add_directions(tokenizer, [("en", "tlh")], model.config))
    tokens = language_tokens(model.config, tokenizer)
    assert list(tokens.generate_options.values()) == [len(tokenizer) - 1]
    assert len(tokenizer) - 1 > max(
        map(tokenizer.convert_tokens_to_ids, list(model.config.multilingual["tokens"].values())[:-1])
    )
    assert language_tokens(model.config, tokenizer, "en", "de") == before


@only_nllb
def test_the_licence_and_the_languages_are_on_the_card_and_its_example_runs(original, monkeypatch):
    monkeypatch.chdir(original.folder.with_name("imported"))
    card = ModelCard.load("README.md")
    assert card.data.license == "cc-by-nc-4.0" and {"en", "ko", "zh", "yue"} <= set(card.data.language)
    exec(python_of(original.folder.with_name("imported") / "README.md")[0], {})


@only_nllb
def test_every_language_of_nllb_is_found_by_its_token_and_by_a_usual_code(translator):
    def token(code):
        return translator.tokenizer.convert_ids_to_tokens(translator.languages("en", code).target.first)

    tokens = set(translator.multilingual.tokens.values()) - {"eng_Latn"}
    assert len(tokens) == 201 and all(token(one) == one for one in tokens)
    usual = {"zh": "zho_Hans", "zh-TW": "zho_Hant", "ar": "arb_Arab", "pt-BR": "por_Latn", "ko": "kor_Hang"}
    usual |= {"no": "nob_Latn", "fa": "pes_Arab", "sw": "swh_Latn", "tl": "tgl_Latn", "deu": "deu_Latn"}
    assert {code: token(code) for code in usual} == usual


@only_nllb
def test_a_server_takes_the_languages_that_are_chosen(translator):
    with pytest.raises(UserError, match=r"40,602 directions.*--source-lang"):
        Directions([translator])
    assert (
        str(Directions(directions_of(translator, ["en", "deu_Latn"], ["de", "ko"]))) == "en to de, en to ko, de to ko"
    )
