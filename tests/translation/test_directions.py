"""A model of ours with three directions. Only the language's token tells its few sentences apart."""

import json
from unittest.mock import patch

import pytest
import torch
from transformers import pipeline

from modeling_vanilla import Translator, UserError, translate_content
from modeling_vanilla.data.multilingual import add_directions, language_tokens
from modeling_vanilla.server.directions import directions_of
from tests.server.running import running, upload
from tests.toy_translator import toy_translator
from tests.toys import padded, toy_model
from tests.translation.scripted import scripted
from vanilla_cli.main import main

TEXTS = {"en": ["The cat.", "The cow."], "de": ["Die Katze.", "Die Kuh."], "nl": ["De kat.", "De koe."]}
DIRECTIONS = [("en", "de"), ("de", "en"), ("en", "nl")]
LISTED = "en to de, de to en, en to nl"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    tokenizer = toy_translator()[1]
    fields = add_directions(tokenizer, DIRECTIONS)
    model = toy_model(vocab_size=len(tokenizer), **fields)
    sources, targets = [], []
    for source, target in DIRECTIONS:
        sources += map(
            language_tokens(model.config, tokenizer, source, target).source, tokenizer(TEXTS[source]).input_ids
        )
        targets += tokenizer(TEXTS[target]).input_ids
    ids, optimizer = padded(sources, 1), torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(150):
        optimizer.zero_grad()
        model(ids, ids != 1, labels=padded(targets, -100)).loss.backward()
        optimizer.step()
    model.save_pretrained(path := tmp_path_factory.mktemp("three"))
    tokenizer.save_pretrained(path)
    return str(path)


@pytest.fixture(scope="module")
def translator(folder):
    return Translator.from_pretrained(folder)


@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
def test_every_sentence_of_a_line_obeys_the_language(translator, source, target):
    assert translator(" ".join(TEXTS[source]), target_lang=target) == " ".join(TEXTS[target])


def test_a_call_overrides_the_translators_language(folder):
    dutch = Translator.from_pretrained(folder, target_lang="nl")
    assert (dutch("The cat."), dutch("The cat.", target_lang="de")) == ("De kat.", "Die Katze.")
    assert dutch.score("The cat.", "De kat.").score > dutch.score("The cat.", "De kat.", target_lang="de").score + 1


def test_every_repair_and_alignment_reads_the_language(translator):
    read = []
    encoder = translator.model.model.encoder.embed_tokens
    hook = encoder.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0][:, 0].tolist()))
    translator.translate("The <b>cat</b> sees 4471 of {name}, and the cow.", target_lang="nl")
    hook.remove()
    assert len(read) >= 3  # the search, its second try, and the alignment
    assert {token for some in read for token in some} == {translator.tokenizer.convert_tokens_to_ids("<2nl>")}


def test_numbers_are_read_and_written_as_that_direction_has_them(translator):
    with scripted(lambda source: "Die Katze 7.", (translator.model, translator.tokenizer)) as wrong:
        assert "1.000,5" in wrong.translate("The cat 1,000.5 kg.", target_lang="de").text
        assert "1,000.5" in wrong.translate("Die Katze 1.000,5 kg.", target_lang="en").text


def test_the_pipeline_takes_a_language_by_either_name(folder):
    translate = pipeline("vanilla-translation", model=folder, tgt_lang="nl")
    assert translate("The cow.") == [{"translation_text": "De koe."}]
    assert translate("The cow.", target_lang="de") == [{"translation_text": "Die Kuh."}]


def test_a_document_is_labelled_with_the_language_that_was_chosen(translator):
    page = translate_content(translator, '<html lang="en"><p>The cat.</p></html>', "html", target_lang="nl").content
    assert page == '<html lang="nl"><p>De kat.</p></html>'


def test_the_commands(folder, tmp_path, capsys):
    (tmp_path / "terms.csv").write_text("en,de,nl\ncat,Mieze,poes\n")
    main(
        [
            "translate",
            "The cow.",
            "The cat.",
            "--model",
            folder,
            "--target-lang",
            "nl",
            "--glossary",
            f"{tmp_path}/terms.csv",
        ]
    )
    first, second = capsys.readouterr().out.splitlines()
    assert first == "De koe." and "poes" in second.lower()
    main(["explain", "Die Kuh.", "--model", folder, "--source-lang", "de", "--output", f"{tmp_path}/page.html"])
    assert capsys.readouterr().out == "The cow.\n"
    for languages in ([], ["--target-lang", "fr"], ["--source-lang", "de", "--target-lang", "nl"]):
        with pytest.raises(SystemExit, match="2"):
            main(["translate", "--model", folder, *languages])  # it does not wait for its input
        assert LISTED in " ".join(capsys.readouterr().err.split())


def test_each_direction_is_evaluated(folder, tmp_path, capsys):
    rows = zip(*([code, *texts] for code, texts in TEXTS.items()), strict=True)
    (tmp_path / "test.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    for target in TEXTS:
        options = ["--target-lang", target, "--metrics", "exact", "--json"]
        main(["evaluate", "--ensemble", folder, folder, "--test", f"{tmp_path}/test.csv", *options])
        assert json.loads(capsys.readouterr().out)["exact"] == 100


def test_a_server_has_every_direction(translator):
    with running(translator) as server:
        languages = {one["code"]: one["targets"] for one in server.client.get("/languages").json()}
        assert languages == {"en": ["de", "nl"], "de": ["en"], "nl": []}

        def translated(q, source, target, **fields):
            return server.client.post("/translate", json={"q": q, "source": source, "target": target, **fields})

        for source, target in DIRECTIONS:
            assert translated(TEXTS[source], source, target).json()["translatedText"] == TEXTS[target]
        assert translated("The cat. " * 250, "en", "nl").json()["translatedText"] == "De kat. " * 250
        assert translated("<p>Die Kuh.</p>", "auto", "en", format="html").json()["translatedText"] == "<p>The cow.</p>"
        assert "en to nl" in translated("De kat.", "nl", "en").json()["error"]
        url = upload(server, "a.txt", b"The cow.\n", target="nl").json()["translatedFileUrl"]
        assert url.endswith("a.nl.txt") and server.client.get(url).text == "De koe.\n"
        assert server.client.get("/explain", params={"q": "The cow.", "source": "en", "target": "nl"}).is_success


def test_a_served_glossary_belongs_to_one_direction(folder, translator, tmp_path):
    with pytest.raises(UserError, match="for one direction"):
        directions_of(translator, glossary={"cat": "poes"})
    (tmp_path / "terms.csv").write_text("en,de,nl\ncat,Mieze,poes\n")
    dutch = ["--model", folder, "--target-lang", "nl", "--glossary", f"{tmp_path}/terms.csv"]
    with patch("modeling_vanilla.server.serving.serve") as serve:
        main(["serve", *dutch, "--model", folder, "--target-lang", "de", "en"])
    served = serve.call_args.args
    assert [(one.target, bool(one.options["glossary"])) for one in served] == [
        ("nl", True),
        ("de", False),
        ("en", False),
    ]
    assert served[0].translator is served[1].translator
