import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from modeling_vanilla.acceleration.output_loss import disagreement
from modeling_vanilla.errors import UserError
from modeling_vanilla.model import loss as loss_module
from modeling_vanilla.training.trainer.r_drop import r_drop_loss
from tests.toys import toy_model
from tests.training.helpers import Gradients, small_trainer


def divergences(one, other):
    """KL(p‖q) + KL(q‖p) for each row."""
    p, q = one.log_softmax(-1), other.log_softmax(-1)
    return sum(functional.kl_div(a, b, log_target=True, reduction="none").sum(-1) for a, b in ((p, q), (q, p)))


@given(st.integers(1, 5), st.integers(2, 30), st.floats(0.1, 10), st.integers(0, 999))
def test_the_disagreement_and_its_gradient_are_those_of_torchs_divergences(tokens, vocab_size, alpha, seed):
    generator = torch.Generator().manual_seed(seed)
    logits = (5 * torch.randn(2 * tokens, vocab_size, dtype=torch.float64, generator=generator)).requires_grad_()
    expected = alpha / 2 * divergences(logits[::2], logits[1::2])
    terms, gradient = disagreement(logits.detach(), alpha)
    torch.testing.assert_close(terms.view(-1, 2).sum(-1), expected.detach())
    torch.testing.assert_close(gradient, torch.autograd.grad(expected.sum(), logits)[0])


@pytest.mark.parametrize("is_hooked", [False, True])
@pytest.mark.parametrize("logits_at_once", [200, 2**20])
def test_the_loss_is_half_of_the_papers_sum_over_both_passes(monkeypatch, is_hooked, logits_at_once):
    monkeypatch.setattr(loss_module, "CPU_CHUNK", logits_at_once)
    model = toy_model().double().train()
    if is_hooked:
        model.lm_head.register_forward_hook(lambda *args: None)
    hidden = torch.randn(6, 5, model.config.d_model, dtype=torch.float64, requires_grad=True)
    labels = torch.randint(3, 20, (3, 5))
    labels[1, 2:] = -100
    one, other = (logits[labels != -100] for logits in model.lm_head(hidden).chunk(2))
    smoothing = {"label_smoothing": model.config.label_smoothing, "reduction": "sum"}
    expected = sum(functional.cross_entropy(logits, labels[labels != -100], **smoothing) for logits in (one, other))
    expected = (expected + 5 / 2 * divergences(one, other).sum()) / 2
    with r_drop_loss(model, 5):
        loss = model.packed_loss(hidden, labels.repeat(2, 1))
    inputs = hidden, model.lm_head.weight
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(torch.autograd.grad(loss, inputs), torch.autograd.grad(expected, inputs))


def trained(folder, dropout, r_drop):
    gradients = Gradients()
    settings = {"max_steps": 3, "max_grad_norm": 0, "optim": "sgd", "gradient_accumulation_steps": 2}
    trainer = small_trainer(
        folder, toy_model(dropout=dropout), [gradients], r_drop=r_drop, eval_strategy="steps", eval_steps=2, **settings
    )
    trainer.train()
    assert "packed_loss" not in vars(trainer.model)
    losses = [entry["eval_loss"] for entry in trainer.state.log_history if "eval_loss" in entry]
    return gradients.steps, torch.tensor(losses), trainer.budget.tally.target_tokens


def test_without_dropout_the_two_passes_agree_and_train_as_one(tmp_path):
    torch.testing.assert_close(trained(tmp_path, 0.0, 5), trained(tmp_path, 0.0, 0))


def test_with_dropout_the_gradient_grows_in_a_line_with_alpha(tmp_path):
    low, middle, high = (trained(tmp_path, 0.3, alpha)[0][0] for alpha in (1, 2, 3))
    assert (high - low).norm() > 0.1 * low.norm()
    torch.testing.assert_close(middle, (low + high) / 2)


def test_padded_batches_are_refused(tmp_path):
    trainer = small_trainer(tmp_path, r_drop=5, max_steps=1)
    trainer.data_collator = lambda rows: rows
    with pytest.raises(UserError, match="r_drop needs packed batches, but packing would bypass"):
        trainer.train()
