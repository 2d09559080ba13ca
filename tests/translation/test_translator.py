import copy
import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from modeling_vanilla import Translator, UserError
from tests.toy_translator import sides, toy_pairs, toy_translator
from tests.toys import toy_model
from tests.translation.scripted import scripted, shared_toy

ENGLISH, GERMAN = sides(toy_pairs()[:12])


@pytest.fixture
def translator():
    return Translator(*shared_toy(), precision="fp32")


def test_a_string_gives_a_string_and_a_list_a_list_in_order(translator):
    assert translator(ENGLISH[0]) == GERMAN[0]
    assert translator(ENGLISH) == translator(iter(ENGLISH)) == GERMAN
    assert translator([]) == []
    assert translator(" ".join(ENGLISH)) == " ".join(GERMAN)


@pytest.mark.parametrize("precision", ["auto", "bf16", "int8"])
def test_a_model_in_training_is_left_as_it_was(precision):
    model, tokenizer = toy_translator()
    model.train().model.encoder.eval()
    modes, weights = [module.training for module in model.modules()], copy.deepcopy(model.state_dict())
    random_state = torch.get_rng_state()
    translator = Translator(model, tokenizer, precision)
    assert translator(ENGLISH) == GERMAN
    translator("The <b>cat</b> sees {name}.")
    translator.score(ENGLISH, GERMAN)
    with pytest.raises(ValueError, match="no_such_option"):
        translator(ENGLISH, no_such_option=1)
    assert [module.training for module in model.modules()] == modes
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), random_state)


def test_threads_can_share_a_translator(translator):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(translator, ENGLISH)) == GERMAN


def test_the_n_best_differ_and_are_in_order_of_score(translator):
    found = translator.n_best(ENGLISH[0], 6)
    assert found[0].text == GERMAN[0]
    assert len({translation.text for translation in found}) == 6
    assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)


def test_the_n_best_of_a_paragraph_are_the_best_combinations(translator):
    first, second = translator.n_best(ENGLISH[:2], 3)
    combinations = sorted(((a.score + b.score, f"{a.text} {b.text}") for a in first for b in second), reverse=True)
    found = translator.n_best(" ".join(ENGLISH[:2]), 3)
    assert [one.text for one in found] == [text for _, text in combinations[:3]]
    assert [one.score for one in found] == pytest.approx([score for score, _ in combinations[:3]], abs=1e-4)


def test_a_pair_is_scored_by_the_chain_rule_and_the_papers_penalty():
    tokenizer = shared_toy()[1]
    model = toy_model(vocab_size=len(tokenizer))
    for source, target, result in zip(
        ENGLISH, GERMAN, Translator(model, tokenizer).score(ENGLISH, GERMAN), strict=True
    ):
        written, total = [model.config.decoder_start_token_id], 0.0
        for token in tokenizer(target)["input_ids"]:
            logits = model(**tokenizer(source, return_tensors="pt"), decoder_input_ids=torch.tensor([written])).logits
            total += math.log(logits[0, -1].softmax(-1)[token].item())
            written.append(token)
        assert result.tokens == len(written) - 1
        assert result.log_probability == pytest.approx(total, abs=1e-3)
        assert result.score == pytest.approx(total / ((5 + result.tokens) / 6) ** 0.6, abs=1e-3)


def test_a_pairs_score_is_the_one_that_the_search_gave(translator):
    (best,) = translator.n_best(ENGLISH[0], 1)
    assert translator.score(ENGLISH[0], best.text).score == pytest.approx(best.score, abs=1e-4)


def looping_translator():
    tokenizer = shared_toy()[1]
    model = toy_model(vocab_size=len(tokenizer), output_bias=True)
    with torch.no_grad():
        model.lm_head.bias[tokenizer("Katze")["input_ids"][0]] = 50
        model.lm_head.bias[model.config.pad_token_id] = 60
        model.lm_head.bias[model.config.eos_token_id] = -1e4
    return Translator(model, tokenizer, "fp32")


def test_a_loop_stops_at_its_own_sources_limit_and_is_reported(capsys):
    translator = looping_translator()
    short, blank, long = translator(["cat", "", "cat cat cat cat"])
    assert (short.split(), blank, long.split()) == (["Katze"] * 52, "", ["Katze"] * 55)
    assert [line.partition(":")[0] for line in capsys.readouterr().err.splitlines()] == ["text 1", "text 3"]


def test_repetition_that_ends_is_kept_and_not_reported(capsys):
    with scripted() as translator:
        assert translator("no " * 30 + "no") == "no " * 30 + "no"
    assert capsys.readouterr().err == ""


def test_a_sentence_that_the_model_leaves_out_is_reported(capsys):
    with scripted(lambda source: "" if "cow" in source else source) as translator:
        translator(["The cat.", "The cat. The cow."])
    assert capsys.readouterr().err == "text 2: the model wrote nothing for 'The cow.', so it is left untranslated.\n"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda translator: translator(["cat", None]), "text 2: expected a string, not NoneType"),
        (lambda translator: translator("cat \udce9"), "not valid Unicode"),
        (lambda translator: translator.n_best("cat", 0), "1 or more"),
        (lambda translator: translator("cat", num_return_sequences=2), "n_best"),
        (lambda translator: translator.score(["a", "b"], ["a"]), "2 and 1"),
        (lambda translator: translator.score("cat " * 2000, "a"), "longer than 1,024 tokens"),
        (lambda translator: Translator.from_pretrained("any", device="cuda:99"), "no device 'cuda:99'"),
    ],
)
def test_a_mistake_is_named(translator, call, message):
    with pytest.raises(UserError, match=message):
        call(translator)


@pytest.mark.gpu
def test_a_gpu_gives_the_same_text():
    model, tokenizer = toy_translator()
    translator = Translator(model.cuda(), tokenizer)
    assert translator(ENGLISH) == GERMAN
    assert translator("The cat sees the <b>cow</b>.") == "Die Katze sieht die <b>Kuh</b>."
    assert translator.score(ENGLISH[0], GERMAN[0]).log_probability > -3
