"""`generate()` against transformers' own loop, and its options."""

import copy
import logging

import pytest
import torch
import transformers as hf
from peft import LoraConfig, PrefixTuningConfig, PromptTuningConfig, get_peft_model
from transformers import GenerationConfig, GenerationMixin

from modeling_vanilla import VanillaForConditionalGeneration
from modeling_vanilla.model.beam_search import Search
from tests.model.test_search import lively_model, scripted_model, trimmed
from tests.toy_translator import toy_pairs, toy_translator
from tests.toys import EOS, PAD, START, padded, random_sentences, toy_model

SOURCE = padded(random_sentences([3, 8, 5, 2, 6]))
INPUTS = {"input_ids": SOURCE, "attention_mask": (SOURCE != PAD).long()}
STOCK = {"length_penalty": 1.0, "max_length": 14}


class EachSentenceBansAWord(hf.LogitsProcessor):
    def __call__(self, input_ids, scores):
        sentence = torch.arange(len(scores)) * len(SOURCE) // len(scores)
        return scores.masked_fill(torch.arange(40) % 5 == sentence[:, None], -torch.inf)


class StopAtMultiplesOfSeven(hf.StoppingCriteria):
    def __call__(self, input_ids, scores, **kwargs):
        return input_ids[:, -1] % 7 == 0


OPTIONS = {
    "plain": {},
    "marian": {
        "bad_words_ids": [[PAD]],
        "forced_eos_token_id": EOS,
        "renormalize_logits": True,
        "decoder_start_token_id": PAD,
        "suppress_tokens": None,
    },
    "bart": {
        "forced_bos_token_id": 5,
        "forced_eos_token_id": EOS,
        "no_repeat_ngram_size": 2,
        "min_length": 6,
        "decoder_start_token_id": EOS,
    },
    "bad phrases": {"bad_words_ids": [[7], [9, 9], [11, 12]], "min_new_tokens": 4},
    "penalties": {"repetition_penalty": 1.7, "encoder_repetition_penalty": 1.3, "encoder_no_repeat_ngram_size": 2},
    "two ends": {"eos_token_id": [EOS, 9]},
    "no end": {"eos_token_id": None},
    "prefix": {"decoder_input_ids": torch.tensor([[START, 4 + row, 9, 20] for row in range(5)]), "min_new_tokens": 2},
    "prefix without start": {"decoder_input_ids": torch.tensor([[4 + row] for row in range(5)])},
    "padded prefix": {
        "decoder_input_ids": torch.tensor([[START, PAD, 7]] * 5),
        "decoder_attention_mask": torch.tensor([[1, 0, 1]] * 5),
    },
    "allowed tokens": {"prefix_allowed_tokens_fn": lambda sentence, _: [EOS, *range(3 + sentence, 15 + sentence)]},
    "processor": {"logits_processor": hf.LogitsProcessorList([EachSentenceBansAWord()])},
    "criterion": {"stopping_criteria": hf.StoppingCriteriaList([StopAtMultiplesOfSeven()])},
    "static cache": {"cache_implementation": "static"},
}
SEARCHES = {
    "greedy": {"num_beams": 1},
    "beam": {"num_return_sequences": 3},
    "first": {"early_stopping": True, "length_penalty": 2.0},
    "never": {"early_stopping": "never", "num_beams": 3},
    "short": {"early_stopping": "never", "length_penalty": -0.5},
}


@pytest.fixture(scope="module")
def model():
    return lively_model(1)


@pytest.fixture
def our_loops(monkeypatch):
    runs, run = [], Search.run
    monkeypatch.setattr(Search, "run", lambda self, *args: runs.append(self) or run(self, *args))
    return runs


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("options", OPTIONS)
def test_our_loop_gives_the_tokens_of_transformers_loop(model, our_loops, search, options):
    options = INPUTS | STOCK | SEARCHES[search] | OPTIONS[options]
    assert model.generate(**options).tolist() == GenerationMixin.generate(model, **options).tolist()
    assert len(our_loops) == 1


@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize("inner", [False, True])
def test_the_detailed_output_is_transformers(model, beams, inner):
    options = INPUTS | {"length_penalty": 1.0, "min_new_tokens": 5, "max_new_tokens": 5, "num_beams": beams}
    options |= {"return_dict_in_generate": True, "output_scores": True, "output_logits": True}
    options |= {"output_attentions": inner, "output_hidden_states": inner}
    ours, theirs = model.generate(**options), GenerationMixin.generate(model, **options)
    assert type(ours) is type(theirs)
    for name in theirs.keys() - {"cache", "past_key_values"}:
        torch.testing.assert_close(ours[name], theirs[name], check_dtype=False, atol=1e-4, rtol=1e-4, msg=name)


def test_transition_scores_add_up_to_the_papers_score(model):
    output = model.generate(**INPUTS, max_extra_tokens=4, return_dict_in_generate=True, output_scores=True)
    steps = model.compute_transition_scores(output.sequences, output.scores, output.beam_indices)
    lengths = (output.beam_indices >= 0).sum(1).double()
    torch.testing.assert_close(steps.sum(1) / ((5 + lengths) / 6) ** 0.6, output.sequences_scores)
    assert torch.equal(
        model.generate(**INPUTS, max_extra_tokens=4, output_attentions=True, return_dict_in_generate=True).sequences,
        output.sequences,
    )


@pytest.mark.parametrize("beams", [1, 2])
def test_sampling_is_transformers(model, beams):
    options = INPUTS | {"do_sample": True, "top_k": 5, "num_beams": beams, "num_return_sequences": 2, "max_length": 9}
    torch.manual_seed(0)
    ours = model.generate(**options)
    torch.manual_seed(0)
    assert torch.equal(ours, GenerationMixin.generate(model, **options))


def test_an_assistant_changes_no_token(model):
    options, assistant = {"num_beams": 1, "min_new_tokens": 6, "max_extra_tokens": 2}, lively_model(5)
    assistant.generation_config.num_beams = 1
    assert torch.equal(
        model.generate(SOURCE[1:2], assistant_model=assistant, **options), model.generate(SOURCE[1:2], **options)
    )


def test_a_streamer_and_stop_strings_see_the_text():
    model, tokenizer = toy_translator()
    inputs = tokenizer("The cat sees the old mouse.", return_tensors="pt")
    streamer = hf.TextIteratorStreamer(tokenizer, skip_special_tokens=True)
    model.generate(**inputs, streamer=streamer, num_beams=1)
    assert "".join(streamer) == "Die Katze sieht die alte Maus."
    output = model.generate(**inputs, stop_strings="sieht", tokenizer=tokenizer, num_beams=1)
    assert tokenizer.decode(output[0], skip_special_tokens=True) == "Die Katze sieht"


def test_the_source_may_be_embedded_or_encoded(model):
    expected, mask = model.generate(**INPUTS, max_extra_tokens=2), INPUTS["attention_mask"]
    embedded, encoded = model.get_input_embeddings()(SOURCE), model.get_encoder()(**INPUTS)
    assert torch.equal(model.generate(inputs_embeds=embedded, attention_mask=mask, max_extra_tokens=2), expected)
    assert torch.equal(model.generate(encoder_outputs=encoded, attention_mask=mask, max_extra_tokens=2), expected)


def test_an_encoded_source_can_be_used_again_and_in_another_precision():
    model = toy_model()
    encoded = model.get_encoder()(**INPUTS)
    for precision in (None, "bf16", None):
        assert len(model.generate(encoder_outputs=encoded, precision=precision, max_new_tokens=2)) == len(SOURCE)


def test_a_callers_own_loop_is_called(model):
    assert model.generate(**INPUTS, custom_generate=lambda *args, **kwargs: "mine") == "mine"


@pytest.mark.parametrize("beams", [1, 4])
def test_a_broken_model_is_reported_and_does_not_hang(beams):
    model = toy_model()
    model.model.decoder.layers[0].fc1.bias.data[0] = torch.nan
    with pytest.warns(UserWarning, match="not finite"):
        assert len(model.generate(**INPUTS, num_beams=beams)) == len(SOURCE)


def test_the_output_can_be_trained_on(model):
    output = model.generate(**INPUTS, max_new_tokens=3, return_dict_in_generate=True)
    assert not any(tensor.is_inference() for tensor in (output.sequences, output.sequences_scores))


@pytest.mark.parametrize("with_file", [True, False])
def test_the_papers_settings_survive_saving(tmp_path, with_file):
    toy_model().save_pretrained(tmp_path)
    if not with_file:
        (tmp_path / "generation_config.json").unlink()
    config = VanillaForConditionalGeneration.from_pretrained(tmp_path).generation_config
    assert (config.num_beams, config.gnmt_alpha, config.max_extra_tokens) == (4, 0.6, 50)


@pytest.mark.parametrize(
    ("stored", "call", "length"),
    [
        ({}, {}, 150),
        ({}, {"max_new_tokens": 170}, 170),
        ({}, {"max_length": 8}, 7),
        ({}, {"min_new_tokens": 160}, 161),
        ({}, {"generation_config": GenerationConfig(max_new_tokens=6)}, 6),
        ({}, {"generation_config": GenerationConfig(num_beams=1, max_extra_tokens=1)}, 101),
        ({"max_length": 20}, {}, 19),
        ({"max_new_tokens": 9}, {}, 9),
        ({"max_new_tokens": 9}, {"max_extra_tokens": 0}, 100),
    ],
)
def test_the_limit_set_closest_to_the_call_holds(stored, call, length, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    model = scripted_model({START: {3: 1.0}, 3: {3: 1.0}})
    model.generation_config.update(**stored)
    assert trimmed(model.generate(torch.full((1, 100), 3), **call)) == [[3] * length]
    assert not caplog.records


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gnmt_alpha": 1.0, "length_penalty": 1.0}, "gnmt_alpha or length_penalty"),
        ({"max_extra_tokens": 5, "max_new_tokens": 5}, "max_extra_tokens or max_new_tokens"),
        ({"max_extra_tokens": -1}, "max_extra_tokens must"),
        ({"gnmt_alpha": float("nan")}, "gnmt_alpha must"),
        ({"num_beams": 0}, "num_beams must"),
        ({"precision": "int4"}, "precision must"),
        ({"input_ids": SOURCE[:0]}, "at least one token"),
        ({"num_beam": 2}, "num_beam"),
        ({"streamer": object()}, "num_beams"),
    ],
)
def test_an_impossible_call_is_refused(model, options, message):
    with pytest.raises(ValueError, match=message):
        model.generate(**INPUTS | options)


def test_sampling_says_that_it_cannot_follow_gnmt_alpha(model):
    with pytest.warns(UserWarning, match="gnmt_alpha"):
        model.generate(**INPUTS, do_sample=True, gnmt_alpha=1.0, max_length=3)


@pytest.mark.parametrize("bf16", [False, True])
def test_seq2seq_trainer_neither_cuts_the_output_nor_changes_the_search(tmp_path, our_loops, bf16):
    model, tokenizer = toy_translator()
    model, pairs = copy.deepcopy(model), list(toy_pairs())[:4]
    model.generation_config.suppress_tokens = [EOS, PAD, START]  # so that every output runs to its limit
    rows = [tokenizer(source, text_target=target) for source, target in pairs]
    args = hf.Seq2SeqTrainingArguments(
        tmp_path, predict_with_generate=True, per_device_eval_batch_size=2, bf16=bf16, use_cpu=True, disable_tqdm=True
    )
    trainer = hf.Seq2SeqTrainer(model, args, hf.DataCollatorForSeq2Seq(tokenizer, model), processing_class=tokenizer)
    predictions = trainer.predict(rows).predictions
    assert (predictions > START).sum(1).tolist() == [len(row["input_ids"]) + 50 for row in rows]

    model.save_pretrained(tmp_path)  # with the defaults that Trainer has written into its generation config
    VanillaForConditionalGeneration.from_pretrained(tmp_path).generate(torch.tensor([rows[0]["input_ids"]]))
    assert [(loop.policy.offset, loop.policy.alpha, hasattr(loop.stepper, "keep")) for loop in our_loops] == [
        (5, 0.6, True)
    ] * 3


def test_lora_takes_part_in_the_search():
    model = lively_model(1)
    before = model.generate(**INPUTS, max_extra_tokens=3)
    lora = LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    adapted = get_peft_model(model, lora).eval()
    output = adapted.generate(**INPUTS, max_extra_tokens=3)
    assert output.tolist() != before.tolist()
    assert torch.equal(output, adapted.merge_and_unload().generate(**INPUTS, max_extra_tokens=3))


@pytest.mark.parametrize("kind", [PromptTuningConfig, PrefixTuningConfig])
def test_learned_prompts_take_part_in_the_search(kind, monkeypatch):
    model = lively_model(1).float()
    options = INPUTS | {"length_penalty": 1.0, "max_new_tokens": 6}
    before = model.generate(**options)
    adapted = get_peft_model(model, kind(task_type="SEQ_2_SEQ_LM", num_virtual_tokens=3)).eval()
    ours = adapted.generate(**options)
    monkeypatch.setattr(VanillaForConditionalGeneration, "generate", GenerationMixin.generate)
    assert ours.tolist() == adapted.generate(**options).tolist() != before.tolist()
