"""The page in real Chromium. Every test also fails on a console error or a request for anything but the page."""

import re
import shutil
from decimal import ROUND_HALF_UP, Decimal
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
import torch
from playwright.sync_api import sync_playwright

from modeling_vanilla.explain.explanation import explain
from modeling_vanilla.explain.page import SentenceBox
from tests.explain.reader import KINDS, address, assert_shows, choose, click, number, numbers, pick, scroll_to, words
from tests.pretrained.originals import ENGLISH, GERMAN, ORIGINALS

SOURCE, TARGET = "나는 피자가 먹고 싶다", "I want to eat pizza"
LONG = " ".join(["나는 <b>피자가</b> 먹고 싶다 😀 **tea**"] * 10)
WIDE, PHONE = {"width": 1200, "height": 800}, {"width": 320, "height": 640}
SCREENS = pytest.mark.parametrize("viewport", [WIDE, PHONE], ids=["wide", "phone"])


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        # Emulating a GPU would cost more than the pages do.
        yield playwright.chromium.launch(executable_path=chromium, timeout=0, args=["--disable-gpu"])


@pytest.fixture
def show(browser, tmp_path):
    path, faults, pages = tmp_path / "page.html", [], []

    def open_page(html, fragment="", **options):
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(**{"locale": "en-US", "offline": True, "viewport": WIDE, **options})
        page.set_default_timeout(120_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or faults.append(request.url))
        page.goto(f"{path.as_uri()}#{fragment}")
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


@pytest.fixture(scope="module")
def in_pieces(translator):
    """Words of several tokens on both sides."""
    return explain(translator, "나는 먹는 피자가", "I ate pizza")


@pytest.fixture(scope="module")
def long_explanation(make_translator):
    return explain(make_translator(num_heads=16, encoder_layers=1, decoder_layers=1), LONG, " ".join([TARGET] * 6))


def attention_of(explanation, kind, layer):
    record = getattr(explanation.trace, "encoder" if kind == "encoder" else "decoder").layers[layer]
    return record.cross_attention if kind == "cross" else record.self_attention


# The numbers


@pytest.mark.parametrize(
    ("kind", "layer", "head", "word"), [("encoder", 1, 1, 2), ("decoder", 2, 0, 3), ("cross", 0, 1, 4)]
)
def test_every_step_shows_the_numbers_of_the_trace(show, translator, explanation, kind, layer, head, word):
    page, side = show(explanation.html()), "encoder" if kind == "encoder" else "decoder"
    choose(page, kind, layer, head, word)
    stack, step = getattr(explanation.trace, side), attention_of(explanation, kind, layer)
    weights, best = step.weights[head, word], step.weights[head, word].argmax().item()
    own_key = best if kind == "cross" else word

    vectors = {
        "embed": {name: getattr(stack, name)[word] for name in ("embeddings", "positions", "inputs")},
        "project": {"query_inputs": step.query_inputs[word], "k": step.k[head, own_key], "v": step.v[head, own_key]},
        "dot": {"q": step.q[head, word], "k": step.k[head, best]},
        "mix": {f"term_{best}": weights[best] * step.v[head, best], "heads": step.heads[head, word]},
        "join": {"head_0": step.heads[0, word], "output": step.output[word], "result": step.result[word]},
        "feed": {
            name: getattr(stack.layers[layer].feed_forward, name)[word] for name in ("hidden", "output", "result")
        },
    }
    for figure, named in vectors.items():
        for name, expected in named.items():
            assert_shows(page, f"#{figure} [data-name={name}] .numbers span", expected, 3)

    module = getattr(
        getattr(translator.model.model, side).layers[layer], "encoder_attn" if kind == "cross" else "self_attn"
    )
    assert_shows(page, "[data-name=w_v] td:not(:last-child)", module.v_proj.weight.T[:3, 4 * head : 4 * head + 3], 3)
    assert_shows(page, "#dot [data-name=scores]", step.scores[head, word], 3)
    assert_shows(page, "#scale [data-name=scaled]", step.scaled[head, word], 3)
    assert_shows(page, "#mask [data-name=masked]", step.scaled[head, word] + step.mask[word], 3)
    assert_shows(page, "#softmax tbody [data-name=weights]", weights, 3.7)
    assert_shows(page, "#scaling [data-name=unscaled]", (step.scores[head, word] + step.mask[word]).softmax(-1), 4)
    assert_shows(page, "#chosen-head .cell:not(.masked)", step.weights[head][step.mask == 0])
    assert_shows(page, "#heads .cell:not(.masked)", step.weights[:, word, step.mask[word] == 0])
    if kind != "cross":
        assert_shows(page, "#symmetry .cell", torch.cat([step.scores[head], step.scores[head].T]), 1)
    if kind != "encoder":
        probabilities = explanation.trace.logits[word].softmax(-1)
        assert_shows(page, "#predict tr:nth-child(-n+8) .bar", probabilities.topk(8).values, 4)
        assert_shows(page, "#predict [aria-current=true] .bar", probabilities[explanation.trace.target_ids[word]], 4)


def assert_adds_up(page, d_k):
    """Works through steps 3 to 6 in decimal arithmetic, with nothing but what the screen shows."""

    def rounded(value, digits=4):
        return value.quantize(Decimal(10) ** -digits, ROUND_HALF_UP)

    q, k, products = (numbers(page, f".terms span:nth-child({column})") for column in (1, 3, 5))
    assert len(products) == d_k
    assert products == [rounded(left * right) for left, right in zip(q, k, strict=True)]
    assert numbers(page, "#dot [aria-current=true] td") == [sum(products)]

    score, root, quotient = map(number, re.split(" [÷=] ", page.inner_text("#scale .calculation")))
    assert (score, root, quotient) == (sum(products), rounded(Decimal(d_k).sqrt(), 6), rounded(score / root))
    scaled = numbers(page, "#scale [data-name=scaled]")
    assert scaled == [rounded(each / root) for each in numbers(page, "#dot [data-name=scores]")]
    masked = numbers(page, "#mask [data-name=masked]")
    assert masked == [each + mask for each, mask in zip(scaled, numbers(page, "#mask [data-name=mask]"), strict=True)]

    lowered = numbers(page, "#softmax [data-name=lowered]")
    assert lowered == [each - max(masked) for each in masked]
    *powers, total = numbers(page, "#softmax [data-name=powers]")
    assert total == sum(powers)
    assert powers[: len(lowered)] == [rounded(each.exp(), 6) for each in lowered]
    weights = numbers(page, "#softmax [data-name=weights]")[: len(lowered)]
    assert weights == [rounded(power / total) for power in powers[: len(lowered)]]


def test_steps_3_to_6_add_up_exactly_from_the_digits_on_the_screen(show, make_translator):
    explanation = explain(make_translator(d_k=48), SOURCE, TARGET)
    page = show(explanation.html())
    for word, kind in enumerate(KINDS, start=1):
        choose(page, kind, 1, word % 2, word)
        for key in (0, 4):
            page.click(f"#dot-key-{key}")
            assert_shows(page, ".terms span:nth-child(3)", attention_of(explanation, kind, 1).k[word % 2, key], 4)
            assert_adds_up(page, 48)


def test_weights_that_do_not_follow_from_q_and_k_are_still_the_models_own(show, make_translator):
    translator = make_translator()
    changed = translator.model.model.decoder.layers[1].encoder_attn
    nearer_is_better = -torch.arange(5.0)
    attend = changed.attend
    changed.attend = lambda q, k, v, scope, maps: attend(q, k, v, SimpleNamespace(mask=nearer_is_better), maps)
    explanation = explain(translator, SOURCE, TARGET)
    page, step = show(explanation.html()), attention_of(explanation, "cross", 1)
    assert_shows(page, "#chosen-head .cell", step.weights[0])
    assert_shows(page, "#mix [data-name=heads] .numbers span", step.heads[0, int(address(page)["target"])], 3)
    assert "The model itself got" in page.inner_text("#softmax")
    page.click("#thumbnail-cross-0-0")
    assert "The model itself got" not in page.inner_text("#softmax")


def test_the_overview_has_every_head_and_the_alignment_is_their_mean(show, explanation):
    page = show(explanation.html())
    page.wait_for_selector("#thumbnails[aria-busy=false]")
    assert page.locator("#thumbnails canvas").count() == 2 * (2 + 3 + 3)
    weights = torch.stack([layer.cross_attention.weights for layer in explanation.trace.decoder.layers])
    assert_shows(page, "#alignment .cell", weights[2].mean(0))
    page.click("#all-layers")
    assert_shows(page, "#alignment .cell", weights.mean((0, 1)))


def test_the_clearest_example_of_scaling_is_where_it_changes_the_top_weight_most(show, explanation):
    page = show(explanation.html())
    page.click("#scaling-example")
    steps = [layer.cross_attention for layer in explanation.trace.decoder.layers]
    gains = torch.stack([step.scores.softmax(-1).amax(-1) - step.weights.amax(-1) for step in steps])
    layer, head, position = (int(address(page)[name]) for name in ("layer", "head", "target"))
    assert gains[layer - 1, head - 1, position] == pytest.approx(gains.max().item(), abs=1e-3)


def test_each_stack_shows_its_own_feed_forward_width(show, make_translator):
    page = show(explain(make_translator(d_ff=96, decoder_d_ff=80), SOURCE, TARGET).html())
    for kind, width in {"encoder": 96, "decoder": 80}.items():
        choose(page, kind, 0, 0, 0)
        assert f"of the {width} units" in page.text_content("#feed")


def test_a_weight_has_one_colour_in_every_map_and_in_every_legend(show, explanation):
    page = show(explanation.html())
    page.wait_for_selector("#thumbnails[aria-busy=false]")
    weights = attention_of(explanation, "cross", 2).weights[0]
    opacity = "node => +(getComputedStyle(node).backgroundColor.match(/[\\d.]+/g)[3] ?? 1)"
    in_map = page.eval_on_selector_all("#chosen-head .cell", f"nodes => nodes.map({opacity})")
    in_thumbnail = page.eval_on_selector(
        "#thumbnail-cross-2-0 + * canvas",
        "canvas => [...canvas.getContext('2d').getImageData(0, 0, 5, 6).data].filter((_, i) => i % 4 === 3)",
    )
    assert in_map == pytest.approx((0.85 * weights.sqrt()).flatten().tolist(), abs=0.01)
    assert [each / 255 for each in in_thumbnail] == pytest.approx(in_map, abs=0.01)
    for figure in ("alignment", "overview", "chosen-head", "softmax", "heads"):
        assert words(page, f"#{figure} .ramp span") == ["0", "0.05", "0.25", "0.5", "1"]
    ramp, mark = (page.locator(f"#heads {each}").bounding_box() for each in (".ramp", ".ramp span:text-is('0.25')"))
    assert (mark["x"] + mark["width"] / 2 - ramp["x"]) / ramp["width"] == pytest.approx(0.25**0.5, abs=0.01)
    largest = max(map(abs, numbers(page, "#symmetry .cell")))
    assert numbers(page, "#symmetry .ramp span") == pytest.approx([-largest, 0, largest], abs=Decimal("0.06"))
    for figure in ("embed", "project", "dot", "mix", "join", "feed", "waves"):
        assert page.locator(f"#{figure} .legend").count() == 1


# Choosing


@SCREENS
def test_a_control_stays_under_the_pointer(show, translator, viewport):
    page = show(explain(translator, f"{SOURCE} " * 5 + "학생", "I ate pizza").html(), viewport=viewport)

    def places(*selectors):
        corner = "({x, y}) => [x, y]"
        script = f"names => names.map(name => document.querySelector(name).getBoundingClientRect()).flatMap({corner})"
        return page.evaluate(script, list(selectors))

    def assert_stays(control, *others):
        before, previous = places(control, *others), page.url
        click(page, control)
        assert places(control, *others) == pytest.approx(before, abs=1), control
        assert page.url != previous, control

    for control in [
        *("#all-layers", "#thread-source-1", "#alignment-row-1 th", "#thumbnail-encoder-0-1", "#map-row-3 th"),
        *("#thumbnail-decoder-2-0", "#thumbnail-cross-0-0", "#softmax-all", "#dot-key-7", "#mask-all"),
        *("#scaling-example", "#thumbnail-encoder-1-0", "#heads-row-1 th", "#heads-example"),
    ]:
        scroll_to(page, control)
        assert_stays(control)
    for looked_at in ("h1", "#step-softmax h3"):
        scroll_to(page, looked_at, 300)
        for control in ("#target-word-0", "#source-word-0", "#units", "#target-word-1"):
            page.eval_on_selector(control, "node => node.closest('.chips')?.scrollTo(0, 0)")
            assert_stays(control, looked_at, "#layer")
        before = places("#attention", looked_at)
        pick(page, "#attention", 0)
        assert places("#attention", looked_at) == pytest.approx(before, abs=1)


def test_the_address_holds_the_choice_for_a_reload_or_another_reader(show, in_pieces):
    page = show(in_pieces.html())
    choose(page, "decoder", 1, 1, 1)
    for control in ("#piece-2", "#dot-key-1", "#units", "#language", "#theme"):
        page.click(control)
    assert address(page).items() >= {"attention": "decoder", "layer": "2", "head": "2", "target": "2"}.items()
    seen, fragment = page.inner_text("body"), urlsplit(page.url).fragment
    page.reload()
    assert page.inner_text("body") == seen
    other = show(in_pieces.html())
    assert other.inner_text("body") != seen
    other.goto(page.url)  # only the fragment changes, as when a link is pasted into an open page
    other.wait_for_selector("html[lang=ko]")
    assert other.inner_text("body") == seen
    assert urlsplit(other.url).fragment == fragment


def test_an_address_that_does_not_fit_the_sentence_opens_with_the_usual_choice(show, explanation):
    usual = address(show(explanation.html()))
    page = show(explanation.html(), "attention=<b>&layer=9&head=0&source=-1&target=1.5&key=5&language=constructor&%")
    assert address(page) == usual


def test_a_served_page_has_a_box_for_another_sentence(browser, explanation):
    assert "<form" not in explanation.html()
    html = explanation.html(SentenceBox("explain", {"source": '"><b>'}))
    with browser.new_page(offline=True, locale="en-US") as page:
        page.route("**/*", lambda route: route.fulfill(body=html, content_type="text/html"))  # in place of a server
        page.goto("http://localhost/app/explain?q=first")
        page.click("#language")
        page.click("#sentence", click_count=3)
        page.keyboard.type("a & #b")
        with page.expect_navigation(url="**/app/explain?source=*"):
            page.keyboard.press("Enter")
        assert dict(parse_qsl(urlsplit(page.url).query)) == {"source": '"><b>', "q": "a & #b"}
        assert page.get_attribute("html", "lang") == "ko"


def test_there_is_one_menu_of_layers_and_every_figure_names_what_it_follows(show, explanation):
    page = show(explanation.html())
    pick(page, "#layer", 1)
    pick(page, "#head", 1)
    assert page.locator("select").count() == 3
    assert page.is_checked("#thumbnail-cross-1-1")
    assert set(re.findall(r"(?:layer|head) \d", " ".join(words(page, ".follows")))) == {"layer 2", "head 2"}
    assert page.locator("#walk > li:not(:has(.follows)), article:not(:has(.follows))").count() == 0
    assert_shows(page, "#alignment .cell", attention_of(explanation, "cross", 1).weights.mean(0))
    page.click("#thumbnail-decoder-2-0")
    assert [page.input_value(menu) for menu in ("#attention", "#layer", "#head")] == ["decoder", "2", "0"]
    pick(page, "#attention", 0)  # the encoder has no third layer
    assert address(page)["layer"] == "2"


def test_everything_can_be_chosen_by_keyboard(show, in_pieces):
    page = show(in_pieces.html())

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        return address(page).items()

    assert ("language", "ko") in press("Tab", "Enter")
    assert press("Tab", "Tab", "ArrowRight") >= {("attention", "encoder"), ("source", "1")}
    assert press("Tab", "ArrowRight", "Tab", "ArrowRight") >= {("attention", "cross"), ("target", "2")}
    assert press("Tab", "ArrowUp", "Tab", "Home", "Tab", "End") >= {("attention", "decoder"), ("layer", "1")}
    assert press("Tab", "Space", "Tab", "Space") >= {("units", "pieces"), ("alignment", "all"), ("head", "2")}
    assert press("Tab", "ArrowRight", "ArrowRight") >= {("layer", "2"), ("head", "2")}
    press("Tab", "Enter", "Shift+Tab", "ArrowRight")
    assert page.is_visible("#embed [data-name=embeddings] .numbers")  # it stays open for the next choice
    page.click("#dot-key-0")
    assert ("key", "2") in press("ArrowDown", "ArrowDown")


# Words


def test_whole_words_are_picked_and_read_and_their_pieces_are_one_click_away(show, in_pieces):
    page, tokens = show(in_pieces.html()), [token.text for token in in_pieces.source_tokens]
    assert words(page, "#source-words label") == words(page, "#alignment th[scope=col]")
    assert words(page, "#source-words label") == ["나는", "먹는", "피자가", "</s>"]
    source = [[0], list(range(1, len(tokens) - 2)), [-2], [-1]]
    target = [[0], list(range(1, len(in_pieces.target_tokens) - 2)), [-2], [-1]]
    assert min(len(source[1]), len(target[1])) > 1
    weights = attention_of(in_pieces, "cross", 2).weights[0]
    by_word = torch.tensor([[weights[rows][:, columns].sum(1).mean() for columns in source] for rows in target])
    assert_shows(page, "#chosen-head .cell", by_word)

    page.click("#source-words label:has-text('먹는')")
    assert "".join(words(page, "#pieces label")).strip("␣") == "먹는"
    page.click("#pieces label:has-text('는')")
    assert_shows(page, "#embed [data-name=inputs] .numbers span", in_pieces.trace.encoder.inputs[source[1][-1]], 3)
    page.click("#units")
    assert_shows(page, "#chosen-head .cell", attention_of(in_pieces, "encoder", 1).weights[0])


def test_the_decoders_rows_show_what_they_read_and_what_they_write(show, explanation):
    page, written = show(explanation.html()), [*TARGET.split(), "</s>"]
    page.click("#target-words label:has-text('eat')")
    read = ["<s>", *written[:-1]]
    assert [words(page, f"#shift tr:nth-child({row}) td") for row in (2, 3)] == [read, written]
    assert [words(page, f"#chosen-head th[scope=row]:nth-child({column})") for column in (1, 2)] == [read, written]
    assert words(page, "#shift td[aria-current=true]") == ["eat", "eat"]
    assert words(page, "#pieces label") == ["to → eat"]
    assert "reads “to”, writes “eat”" in page.inner_text("#dot .follows")


def test_words_end_at_punctuation_and_in_scripts_without_spaces(show, translator):
    page = show(explain(translator, "I don't... 학생입니다,  3.14 👨‍👩‍👧", "今日は天気です").html())
    assert words(page, "#source-words label") == ["I", "don't", "...", "학생입니다", ",", "3.14", "👨‍👩‍👧", "</s>"]
    assert words(page, "#target-words label") == ["今日", "は", "天気", "です", "</s>"]
    page.click("#source-word-3")
    assert words(page, "#pieces label")[:5] == ["␣", "학 1/3", "학 2/3", "학 3/3", "생 1/3"]
    assert not [symbol for symbol in ("\N{REPLACEMENT CHARACTER}", "<0x", "▁") if symbol in page.inner_text("body")]


@pytest.mark.parametrize("family", ["marian-two-vocabularies", "wmt19-en-ru", "bart"])
def test_an_imported_models_pieces_make_the_same_words(show, family, tmp_path):
    page = show(explain(ORIGINALS[family](tmp_path / "model"), ENGLISH[0], GERMAN[0]).html())
    for side, text in (("source", ENGLISH[0]), ("target", GERMAN[0])):
        shown = [word for word in words(page, f"#{side}-words label") if word != "<s>"]
        assert shown == [*re.findall(r"\w+|\S", text), "</s>"]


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
        for kind in KINDS:
            page.click(f"#thumbnail-{kind}-0-0")
            assert not [fault for fault in ("undefined", "NaN", "false", "{") if fault in page.inner_text("main")]
        page.click("#language")


def test_markup_in_the_text_stays_text_on_the_page_and_in_a_notebook(show, translator):
    text = '</script></title><!--<img src=x onerror="alert(1)"> &lt; {{ 1 }} {d_k} \'$&'
    explanation = explain(translator, text, "<b>W_Q</b>")
    page = show(explanation.html())
    assert page.title() == text
    notebook = show(explanation._repr_html_())
    for frame in (page, notebook.frames[1]):
        assert words(frame, "#source, #target") == [text, "<b>W_Q</b>"]
        assert frame.locator("img, b").count() == 0
        frame.click("#target-word-1")  # a notebook's frame has no address to keep it in
        assert frame.is_checked("#target-word-1")
        assert "writes “b”" in frame.inner_text("#dot .follows")


# Screens

# Whatever is wider than its place, but for the lines of words, which scroll, and labels, which end in "…".
CUT_OFF = """() => [...document.querySelectorAll("body *:not(.chips *, svg *, .column-labels *)")].filter((node) => {
    const isClipped = node.matches("table, td.cell, .keys td, .terms li") && node.scrollWidth > node.clientWidth + 1;
    return isClipped || node.getBoundingClientRect().right > document.documentElement.clientWidth;
}).map((node) => node.outerHTML.slice(0, 80))"""


@SCREENS
def test_nothing_is_cut_off(show, explanation, long_explanation, viewport):
    for each in (explanation, long_explanation):
        page = show(each.html(), viewport=viewport)
        for control in ("#embed summary", "#language", "#source-word-0"):
            scroll_to(page, control)
            click(page, control)
            assert page.evaluate(CUT_OFF) == [], control


def test_a_page_that_is_made_narrow_is_drawn_again(show, explanation):
    page = show(explanation.html())
    wide_map = page.query_selector("#chosen-head table")
    page.set_viewport_size(PHONE)
    wide_map.wait_for_element_state("hidden")
    assert page.evaluate(CUT_OFF) == []


def test_sixty_words_with_markup_and_emoji_stay_usable_on_a_phone(show, long_explanation):
    assert (len(LONG.split()), len(long_explanation.source_tokens) > 200) == (60, True)
    page = show(long_explanation.html(), viewport=PHONE, has_touch=True)
    scroll_to(page, "#map-row-7")
    row, picture = (page.locator(each).bounding_box() for each in ("#map-row-7", "#chosen-head canvas"))
    page.touchscreen.tap(picture["x"] + 10, row["y"] + row["height"] / 2)
    assert address(page)["target"] == "7"
    chip = page.locator("#target-words :checked").bounding_box()
    assert 0 < chip["x"] < chip["x"] + chip["width"] < PHONE["width"]

    step = attention_of(long_explanation, "cross", 0)
    heaviest = step.weights[0, 7].topk(10).indices.sort().values
    assert_shows(page, "#dot [data-name=scores]", step.scores[0, 7, heaviest], 3)
    assert_adds_up(page, 1)
    page.tap("#dot-all")
    assert_shows(page, "#softmax tbody [data-name=weights]", step.weights[0, 7], 3.7)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_colours_follow_the_system_until_the_button_is_pressed(show, explanation, scheme):
    page = show(explanation.html(), color_scheme=scheme)
    is_light = "getComputedStyle(document.body).backgroundColor === 'rgb(255, 255, 255)'"
    assert page.evaluate(is_light) == (scheme == "light")
    page.click("#theme")
    assert page.evaluate(is_light) == (scheme == "dark")
