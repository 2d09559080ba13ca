import pytest
import torch

from modeling_vanilla import Translator, UserError
from modeling_vanilla.explain.explanation import explain
from modeling_vanilla.translation.batching import search
from modeling_vanilla.translation.ensemble import Ensemble
from tests.acceleration.compiled import has, program_of
from tests.simulated_card import GPU, Card
from tests.toy_translator import save_toy_translator, sides, toy_pairs, toy_translator
from tests.toys import toy_model
from vanilla_cli.main import main

SOURCES = [[5, 6, 7, 8, 9, 0], [4, 0], [9, 3, 3, 0], [7, 7, 0]]
EXTRA_TOKENS = 3


def members():
    """Of different shapes. With a tied output layer, a random model would repeat one token."""
    shapes = [{}, {"d_model": 32, "decoder_layers": 1}, {"pre_norm": True, "encoder_layers": 1}]
    models = [toy_model(seed, tie_word_embeddings=False, **shape) for seed, shape in enumerate(shapes)]
    for model in models:
        model.lm_head.weight.data[0] *= 2  # so that some sentences end early, and leave the batch
    return models


@torch.no_grad()
def plain_search(models, source, beams):
    """Section 6.1 with lists: no cache, no batch, and no early stop."""
    live, finished, limit = [(0.0, [])], [], len(source) + EXTRA_TOKENS
    for length in range(1, limit + 1):
        candidates = []
        for log_p, ids in live:
            inputs = {"input_ids": torch.tensor([source]), "decoder_input_ids": torch.tensor([[2, *ids]])}
            mean = sum(model(**inputs).logits[0, -1].softmax(-1) for model in models) / len(models)
            candidates += [
                (log_p + p, [*ids, token]) for token, p in enumerate(mean.log().tolist()) if token not in (1, 2)
            ]
        best = sorted(candidates, reverse=True)[: 2 * beams if beams > 1 else 1]
        finished += [(log_p / ((5 + length) / 6) ** 0.6, ids) for log_p, ids in best if ids[-1] == 0 or length == limit]
        live = [(log_p, ids) for log_p, ids in best if ids[-1] != 0][:beams]
    score, ids = max(finished)
    return [token for token in ids if token], pytest.approx(score, abs=1e-3)


@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize("on_kernels", [True, False])
def test_it_equals_a_plain_search_over_the_mean_of_the_probabilities(beams, on_kernels):
    models = members()
    if not on_kernels:
        models[1].lm_head.register_forward_hook(lambda *_: None)
    options = {"precision": "fp32", "num_beams": beams, "max_extra_tokens": EXTRA_TOKENS}
    found = [(best.ids, best.score) for (best,) in search(Ensemble(models), SOURCES, **options)]
    assert not (on_kernels and has("avx2")) or all(map(program_of, models))
    assert found == [plain_search(models, source, beams) for source in SOURCES]
    for model in models:
        assert [ids for ids, _ in found] != [best.ids for (best,) in search(model, SOURCES, **options)]


def test_the_command_and_the_translator_repair_and_score_with_it(folder, tmp_path, capsys):
    text = "The <b>old cat</b> sees the cow."
    main(["translate", text, "--ensemble", folder, folder])
    assert capsys.readouterr().out == Translator.from_pretrained(folder)(text) + "\n"

    model, tokenizer = toy_translator()
    model.lm_head.weight.data *= 0.9
    model.save_pretrained(tmp_path), tokenizer.save_pretrained(tmp_path)
    together = Translator.from_pretrained(folder, precision="fp32", ensemble=[tmp_path])
    best = together.translate("The cat sees the cow.")
    assert together.score("The cat sees the cow.", best.text).score == pytest.approx(best.score, abs=1e-4)
    assert best.score != pytest.approx(Translator.from_pretrained(folder).translate("The cat sees the cow.").score)
    for refused in ({"do_sample": True}, {"use_cache": False}, {"output_attentions": True}):
        with pytest.raises(UserError, match="An ensemble takes greedy and beam search"):
            together(text, **refused)
    with pytest.raises(UserError, match="one of its members"):
        explain(together, text)


def test_on_a_card(folder):
    sources, targets = sides(toy_pairs()[:3])
    with Card().installed():
        together = Translator.from_pretrained(ensemble=[folder, folder])
        assert together(sources) == targets
        assert {member.device for member in together.model.members} == {GPU}


def test_members_must_share_their_vocabulary_and_languages(folder, tmp_path):
    file = save_toy_translator(tmp_path) / "tokenizer.json"
    file.write_text(file.read_text().replace("<0x07>", "<bell>"))
    with pytest.raises(UserError, match=r"different vocabularies.*--tokenizer"):
        Translator.from_pretrained(folder, ensemble=[tmp_path])
    with pytest.raises(UserError, match="Model 2 cannot join the ensemble: its target_lang is fr"):
        Ensemble([toy_model(target_lang="de"), toy_model(target_lang="fr")])
