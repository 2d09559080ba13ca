"""Each Triton kernel beside the lines that it replaces. Without a card, `TRITON_INTERPRET=1` runs them in fp16."""

import os

import pytest
import torch
from torch import nn

from modeling_vanilla import VanillaConfig, VanillaForConditionalGeneration
from modeling_vanilla.acceleration.cuda.kernel_choice import in_whole_tiles, runs_triton
from modeling_vanilla.acceleration.output_loss import chunk_losses
from modeling_vanilla.acceleration.step_check import step_fault
from modeling_vanilla.model.generation import PRECISIONS
from modeling_vanilla.model.masks import to_additive
from modeling_vanilla.model.modeling_transformer import scaled_dot_product_attention
from modeling_vanilla.pretrained.loading import load
from modeling_vanilla.training.trainer.summed_loss import SummedLoss

IS_INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE, DTYPE = ("cpu", torch.float16) if IS_INTERPRETED else ("cuda", torch.bfloat16)
pytestmark = [] if IS_INTERPRETED else [pytest.mark.gpu]
if not (IS_INTERPRETED or (torch.cuda.is_available() and runs_triton(torch.device("cuda")))):
    pytest.skip("needs Triton, and a card with bf16", allow_module_level=True)

from modeling_vanilla.acceleration.cuda import decoding  # noqa: E402
from modeling_vanilla.acceleration.cuda.kernel_twin import KernelTwin  # noqa: E402
from modeling_vanilla.acceleration.cuda.kernels import add_and_norm, attention, best_tokens, softmax_loss  # noqa: E402
from modeling_vanilla.acceleration.cuda.training import StandIns  # noqa: E402


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def normal(*shape, dtype=DTYPE):
    return torch.randn(*shape, device=DEVICE).to(dtype).requires_grad_()


def require_close(found, exact, tolerance=0.01):
    for one, other in zip(found, exact, strict=True):
        assert (one.double() - other.double()).norm() <= tolerance * other.double().norm() + 1e-6


def with_gradients(out, inputs, d_out):
    return [out, *torch.autograd.grad(out, inputs, d_out.to(out.dtype))]


@pytest.mark.parametrize(("queries", "keys", "depth"), [(96, 96, 64), (128, 120, 64), (5, 19, 32), (70, 8, 16)])
def test_attention(queries, keys, depth):
    q, k, v = (normal(2, length, 3, depth).transpose(1, 2) for length in (queries, keys, keys))
    mask, d_out = to_additive(normal(2, 1, queries, keys) > 1, DTYPE), normal(2, queries, 3, depth)
    exact = scaled_dot_product_attention(None, q.double(), k.double(), v.double(), mask.double())[0]
    found = attention.Attention.apply(q, k, v, mask)
    require_close(*(with_gradients(out, (q, k, v), d_out) for out in (found, exact)))


def test_attention_over_a_long_cache_never_reads_what_is_hidden():
    q, k, v = normal(3, 2, 4, 64), normal(3, 2, 304, 64), normal(3, 2, 304, 64)
    visible = normal(3, 1, 1, 304) > 1
    visible[..., :130] = False
    mask, spoilt = to_additive(visible, DTYPE), [x.masked_fill(~visible.mT, torch.nan) for x in (k, v)]
    exact = scaled_dot_product_attention(None, q.double(), k.double(), v.double(), mask.double())[0]
    require_close([attention.attend(q, *spoilt, mask)], [exact])


@pytest.mark.parametrize(("rows", "width", "rate"), [(37, 512, 0.0), (300, 192, 0.3), (5, 1024, 0.1), (700, 6, 0.5)])
def test_add_and_norm(rows, width, rate):
    x, weight, bias = (normal(*shape, dtype=torch.float32) for shape in ((rows, width), (width,), (width,)))
    y, d_out = normal(rows, width), normal(rows, width)
    out, rounded = add_and_norm.AddAndNorm.apply(x, y, weight, bias, 1e-5, rate)
    found = [out, *torch.autograd.grad((out, rounded), (x, y, weight, bias), (d_out.float(), d_out))]
    kept = found[2] != 0
    assert kept.float().mean().item() == pytest.approx(1 - rate, abs=0.03)
    total = x.double() + y.double() * kept / (1 - rate)
    exact = nn.functional.layer_norm(total, (width,), weight.double(), bias.double())
    require_close([*found, rounded], [*with_gradients(exact, (x, y, weight, bias), 2 * d_out), exact])


def test_dropout_is_independent_between_elements_and_calls():
    def kept():
        y, ones = normal(512, 128), torch.ones(128, device=DEVICE)
        out, _ = add_and_norm.AddAndNorm.apply(torch.zeros_like(y), y, ones, ones, 1e-5, 0.5)
        return torch.autograd.grad(out, y, torch.randn_like(out))[0] != 0

    first = kept()
    for other in (kept(), *(first.flatten().roll(by).view_as(first) for by in (1, 2, 3, 4, 32, 128, 2048))):
        assert (first == other).float().mean().item() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("vocab", "r_drop"), [(37000, 0), (9000, 3), (50, 0), (64, 5)])
def test_the_loss(vocab, r_drop):
    logits, labels = in_whole_tiles(3 * normal(6, vocab).detach(), dim=1), torch.randint(vocab, (6,), device=DEVICE)
    exact = chunk_losses(logits.double(), vocab, labels, 0.1, r_drop)
    found = softmax_loss.losses_and_gradient(logits, vocab, labels, 0.1, r_drop)
    require_close(found[:1], exact[:1], 1e-5)
    require_close(found[1:], exact[1:])


@pytest.mark.parametrize("renormalise", [False, True])
@pytest.mark.parametrize(("beams", "vocab", "count"), [(4, 37000, 8), (1, 300, 1), (5, 1001, 10)])
def test_the_best_tokens(beams, vocab, count, renormalise):
    wide, log_p = (
        in_whole_tiles(normal(3, beams, vocab).detach(), dim=2),
        normal(3, beams, dtype=torch.float32).detach(),
    )
    logits, until = wide[..., :vocab], torch.randint(5, (wide.shape[2],), dtype=torch.int32, device=DEVICE)
    log_p[1, 1:], log_p[2], length = -torch.inf, -torch.inf, torch.tensor([2], device=DEVICE)
    bans = torch.where(until[:vocab] > 2, -torch.inf, 0.0)
    token_log_p = (logits.float() + bans).log_softmax(-1) if renormalise else logits.float().log_softmax(-1) + bans
    totals = (log_p[..., None] + token_log_p).flatten(1)
    scores, choices = best_tokens.best_continuations(log_p, logits, count, until, length, renormalise)
    torch.testing.assert_close(scores, totals.topk(count).values)
    torch.testing.assert_close(scores, totals.gather(1, choices))
    assert all(len(set(row)) == count for row in choices.tolist())


def small_model(**settings):
    sizes = {"vocab_size": 700, "d_model": 64, "d_ff": 96, "num_heads": 2, "encoder_layers": 2, "decoder_layers": 2}
    return VanillaForConditionalGeneration(VanillaConfig(**sizes, dropout=0.0, **settings)).to(DEVICE)


@pytest.mark.parametrize("settings", [{}, {"activation": "swish", "attention_bias": True, "output_bias": True}])
def test_a_training_pass_has_the_plain_gradients(settings):
    model = small_model(**settings).train()
    model.forward = torch.autocast(DEVICE, DTYPE)(model.forward)
    segments = torch.tensor([[1] * 9 + [2] * 20 + [0] * 3, [1] * 32], device=DEVICE)
    batch = {name: torch.randint_like(segments, 700) for name in ("input_ids", "decoder_input_ids", "labels")}
    batch["labels"].masked_fill_(segments == 0, -100)
    batch |= {"segment_ids": segments, "decoder_segment_ids": segments}
    step = SummedLoss(model).with_gradients
    assert step_fault(step(batch, list(StandIns(model, DTYPE).replacements())), step(batch), DTYPE) is None


def test_the_decoding_check_passes_and_would_notice(monkeypatch):
    model = small_model().eval()
    with torch.no_grad():
        assert KernelTwin(model, DTYPE).fault(model) is None
        monkeypatch.setattr(attention, "attend", lambda q, *_: q.transpose(1, 2))
        monkeypatch.setattr(decoding, "runs_triton", lambda device: True)
        with pytest.warns(UserWarning, match="without the Triton kernels"):
            assert decoding.checked_kernel_twin(model, DTYPE) is None


@pytest.mark.gpu
@pytest.mark.filterwarnings("error:decoding goes on without")
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("options", [{}, {"num_beams": 1}, {"min_new_tokens": 40}, {"no_repeat_ngram_size": 2}])
def test_the_bundled_model_translates_as_in_fp32(precision, options):
    model, tokenizer = load("bundled")
    lines = ["Where is the station?", "I have two brothers.", "Tom bought a new car yesterday.", "Thank you.", "Go!"]
    inputs = tokenizer(lines, padding=True, return_tensors="pt").to("cuda")
    options = {**inputs, "return_dict_in_generate": True, **options}
    exact = model.cuda().generate(**options, use_cache=False)
    for _ in range(3):
        found = model.generate(**options, precision=precision)
        assert found.sequences[:, :3].tolist() == exact.sequences[:, :3].tolist()
        if "min_new_tokens" in options:
            assert (found.sequences[:, 1:41] != model.config.eos_token_id).all()
        else:
            torch.testing.assert_close(found.sequences_scores, exact.sequences_scores, atol=0.1, rtol=0.05)
    assert isinstance(model.engine.kept[model].by_dtype[PRECISIONS[precision]].twin, KernelTwin)
