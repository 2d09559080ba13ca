import pytest
import torch

from modeling_vanilla.acceleration.step_check import kept_random_numbers, step_fault, without_dropout
from tests.toys import padded_batch, random_sentences, toy_model

BATCH = padded_batch(random_sentences([9, 4, 12, 7]), random_sentences([6, 8, 11, 3], seed=1))


def step(dtype=torch.float32):
    model = toy_model(dropout=0.3, attention_dropout=0.3, attention_bias=True).train()
    with without_dropout(model), torch.autocast("cpu", torch.bfloat16, enabled=dtype == torch.bfloat16):
        loss = model(**BATCH).loss
    return [loss.detach(), *torch.autograd.grad(loss, list(model.parameters()))]


def test_rounding_is_no_fault():
    assert step_fault(step(torch.bfloat16), step(), torch.bfloat16) is None


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    ("index", "factor", "named"),
    [(0, 1.05, "the loss is"), (1, 0, "a gradient is"), (-1, 2, "a gradient is"), (9, torch.nan, "not finite")],
)
def test_one_wrong_result_is_a_fault_on_either_side(dtype, index, factor, named):
    right, wrong = step(), step()
    wrong[index] = wrong[index] * factor
    assert named in step_fault(wrong, right, dtype)
    assert named in step_fault(right, wrong, dtype)


def test_a_trial_leaves_dropout_and_the_random_numbers_as_they_were():
    model = toy_model(dropout=0.3, attention_dropout=0.3).train()
    with kept_random_numbers(model.device):
        first = model(**BATCH).loss
        with without_dropout(model):
            assert model(**BATCH).loss == model(**BATCH).loss != first
    assert model(**BATCH).loss == first
