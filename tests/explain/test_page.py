"""The page in real Chromium. Every test also fails on a console error or a request for anything but the page."""

import shutil

import pytest
import torch
from playwright.sync_api import sync_playwright

from modeling_vanilla.explain.explanation import explain

SOURCE, TARGET = "나는 피자가 먹고 싶다", "I want to eat pizza"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, timeout=0)


@pytest.fixture
def show(browser, tmp_path):
    path, faults, pages = tmp_path / "page.html", [], []

    def open_page(html, **options):
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(**{"locale": "en-US", "offline": True, **options})
        page.set_default_timeout(300_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture(scope="module")
def translator(make_translator):
    return make_translator(d_k=6, d_v=4, decoder_layers=3)


@pytest.fixture(scope="module")
def explanation(translator):
    return explain(translator, SOURCE, TARGET)


def words(page, selector):
    return page.eval_on_selector_all(selector, "nodes => nodes.map(node => node.textContent)")


def assert_shows(page, selector, expected, digits=2):
    shown = [float(text.replace("−", "-").replace("∞", "inf")) for text in words(page, selector)]
    assert shown == pytest.approx(expected.flatten().tolist(), abs=0.6 * 10**-digits), selector


def choose(page, kind, layer, head, word):
    page.check(f'#overview input[value="{kind},{layer},{head}"]')
    page.check(f'#words input[value="{word}"]')


def choice(page):
    return (*(page.input_value(name) for name in ("#kind", "#layer", "#head")), page.input_value("#words :checked"))


@pytest.mark.parametrize(
    ("kind", "layer", "head", "word"), [("encoder", 1, 1, 2), ("decoder", 2, 0, 3), ("cross", 0, 1, 4)]
)
def test_every_step_shows_the_numbers_of_the_trace(show, translator, explanation, kind, layer, head, word):
    page, side = show(explanation.html()), "encoder" if kind == "encoder" else "decoder"
    choose(page, kind, layer, head, word)
    stack = getattr(explanation.trace, side)
    step = stack.layers[layer].cross_attention if kind == "cross" else stack.layers[layer].self_attention
    weights, best = step.weights[head, word], step.weights[head, word].argmax().item()
    own_key = best if kind == "cross" else word

    vectors = {
        "embed": {name: getattr(stack, name)[word] for name in ("embeddings", "positions", "inputs")},
        "project": {"query_inputs": step.query_inputs[word], "k": step.k[head, own_key], "v": step.v[head, own_key]},
        "dot": {"q": step.q[head, word], "k": step.k[head, best], "products": step.q[head, word] * step.k[head, best]},
        "mix": {f"term_{best}": weights[best] * step.v[head, best], "heads": step.heads[head, word]},
        "join": {"output": step.output[word], "result": step.result[word]},
        "feed": {
            name: getattr(stack.layers[layer].feed_forward, name)[word] for name in ("hidden", "output", "result")
        },
    }
    for figure, named in vectors.items():
        for name, expected in named.items():
            assert_shows(page, f"#{figure} [data-name={name}] .numbers span", expected)

    module = getattr(
        getattr(translator.model.model, side).layers[layer], "encoder_attn" if kind == "cross" else "self_attn"
    )
    assert_shows(page, "[data-name=w_v] td:not(:last-child)", module.v_proj.weight.T[:3, 4 * head : 4 * head + 3], 3)
    assert_shows(page, "#dot [data-name=scores] td", step.scores[head, word])
    assert_shows(page, "#scale [data-name=scaled] td", step.scaled[head, word])
    assert_shows(page, "#mask [data-name=masked] td", step.scaled[head, word] + step.mask[word])
    assert_shows(page, "#softmax [data-name=weights] td", weights, 3)
    assert_shows(page, "#scaling [data-name=unscaled] td", (step.scores[head, word] + step.mask[word]).softmax(-1), 3)
    assert_shows(page, "#chosen-head td[title]:not(.masked)", step.weights[head][step.mask == 0])
    assert_shows(page, "#heads td[title]:not(.masked)", step.weights[:, word, step.mask[word] == 0])
    if kind != "cross":
        assert_shows(page, "#symmetry td[title]", torch.cat([step.scores[head], step.scores[head].T]), 1)
    if kind != "encoder":
        probabilities = explanation.trace.logits[word].softmax(-1)
        assert_shows(page, "#predict tr:nth-child(-n+9) td:nth-child(3)", probabilities.topk(8).values, 4)
        assert_shows(
            page, "#predict [aria-current=true] td:nth-child(3)", probabilities[explanation.trace.target_ids[word]], 4
        )


def test_the_overview_has_every_head_and_the_alignment_is_their_mean(show, explanation):
    page = show(explanation.html())
    assert page.locator("#overview canvas").count() == 2 * (2 + 3 + 3)
    weights = torch.stack([layer.cross_attention.weights for layer in explanation.trace.decoder.layers])
    opacities = page.eval_on_selector(
        '#overview [value="cross,1,0"] + canvas',
        "canvas => [...canvas.getContext('2d').getImageData(0, 0, 5, 6).data].filter((_, i) => i % 4 === 3)",
    )
    assert opacities == pytest.approx((255 * weights[1, 0]).flatten().tolist(), abs=1)
    assert_shows(page, "#alignment td[title]", weights.mean((0, 1)))
    page.select_option("#alignment-layer", label="2")
    assert_shows(page, "#alignment td[title]", weights[1].mean(0))
    page.click("#alignment th:text-is('pizza')")
    assert choice(page) == ("cross", "1", "0", "4")


def test_the_clearest_example_of_scaling_is_where_it_changes_the_top_weight_most(show, explanation):
    page = show(explanation.html())
    page.click("#scaling-example")
    steps = [layer.cross_attention for layer in explanation.trace.decoder.layers]
    gains = torch.stack([step.scores.softmax(-1).amax(-1) - step.weights.amax(-1) for step in steps])
    assert gains[tuple(map(int, choice(page)[1:]))] == pytest.approx(gains.max().item(), abs=1e-3)


def test_everything_can_be_chosen_by_keyboard(show, explanation):
    page = show(explanation.html())

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Enter")
    assert page.get_attribute("html", "lang") == "ko"
    press("Tab", "Tab", "Tab", "ArrowRight")
    assert choice(page) == ("cross", "2", "1", "3")
    press("Tab", "Home", "Tab", "ArrowUp", "Tab", "ArrowUp", "Tab", "ArrowLeft", "ArrowLeft")
    assert choice(page) == ("encoder", "0", "0", "1")
    press("Tab", "Enter", "Shift+Tab", "ArrowRight")
    assert page.is_visible("#embed [data-name=embeddings] .numbers")  # it stays open for the next word


@pytest.mark.parametrize(
    "settings",
    [{"pre_norm": True, "activation": "gelu"}, {"positions": "learned", "num_heads": 1}, {"positions": "none"}],
)
def test_every_choice_has_all_its_words_in_both_languages(show, make_translator, settings):
    translator = make_translator(**settings)
    translator.model.bfloat16()
    page = show(explain(translator, SOURCE, "").html(), locale="ko-KR")
    for heading in ("내적", "Dot products"):
        assert words(page, "#step-dot h3") == [heading]
        for kind in ("encoder", "decoder", "cross"):
            page.select_option("#kind", kind)
            page.click("#heads-example")
            assert not [fault for fault in ("undefined", "NaN", "false", "{") if fault in page.inner_text("main")]
        page.click("#language")


def test_each_stack_shows_its_own_feed_forward_width(show, make_translator):
    page = show(explain(make_translator(d_ff=96, decoder_d_ff=80), SOURCE, TARGET).html())
    for kind, width in {"encoder": 96, "decoder": 80}.items():
        choose(page, kind, 0, 0, 0)
        assert f"of the {width} units" in page.text_content("#feed")


def test_hangul_is_labelled_as_hangul_and_split_characters_are_whole(show, translator):
    page = show(explain(translator, "나는 학생입니다", "학").html())
    assert words(page, "#alignment th[scope=col]")[:6] == ["나는", "␣", "학 1/3", "학 2/3", "학 3/3", "생 1/3"]
    assert words(page, "#alignment th[scope=row]") == ["␣", "학 1/3", "학 2/3", "학 3/3", "</s>"]
    assert not [symbol for symbol in ("\N{REPLACEMENT CHARACTER}", "<0x", "▁") if symbol in page.inner_text("body")]


def test_markup_in_the_text_stays_text_on_the_page_and_in_a_notebook(show, translator):
    text = '</script></title><!--<img src=x onerror="alert(1)"> &lt; {{ 1 }} {d_k} \'$&'
    explanation = explain(translator, text, "<b>W_Q</b>")
    page = show(explanation.html())
    assert page.title() == text
    notebook = show(explanation._repr_html_())
    for frame in (page, notebook.frames[1]):
        assert words(frame, "#source, #target") == [text, "<b>W_Q</b>"]
        assert frame.locator("img, b").count() == 0
        assert frame.locator("#words input").count() == len(explanation.target_tokens)


def test_a_long_sentence_and_many_heads_fit_a_narrow_screen(show, make_translator):
    explanation = explain(make_translator(num_heads=16), f"{SOURCE} " * 6 + "x" * 40, " ".join([TARGET] * 4))
    page = show(explanation.html(), viewport={"width": 320, "height": 640})
    page.click("#embed summary")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    heaviest = explanation.trace.decoder.layers[1].cross_attention.weights[0, int(choice(page)[3])].argmax().item()
    assert 0 < page.locator("#softmax .bar").nth(heaviest).bounding_box()["x"] < 300


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_colours_follow_the_system_until_the_button_is_pressed(show, explanation, scheme):
    page = show(explanation.html(), color_scheme=scheme)
    is_light = "getComputedStyle(document.body).backgroundColor === 'rgb(255, 255, 255)'"
    assert page.evaluate(is_light) == (scheme == "light")
    page.click("#theme")
    assert page.evaluate(is_light) == (scheme == "dark")
