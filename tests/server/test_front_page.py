"""The front page in a browser, with real keys and clicks."""

import re

import pytest
from playwright.sync_api import expect

from modeling_vanilla.server.access import Access
from modeling_vanilla.server.pages import page_texts
from modeling_vanilla.translation.results import MESSAGES
from tests.explain.test_page import browser  # noqa: F401
from tests.server.running import PATIENCE, running, running_scripted

expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture
def visit(browser):  # noqa: F811
    contexts, faults = [], []

    def open_page(server, **options):
        contexts.append(context := browser.new_context(**{"locale": "en-US", **options}))
        context.set_default_timeout(1000 * PATIENCE)
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        context.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page = context.new_page()
        page.goto(server.url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def test_korean_has_every_text_and_every_kind_of_finding():
    assert page_texts()["ko"].keys() == page_texts()["en"].keys()
    assert page_texts()["ko"]["findings"].keys() == MESSAGES.keys()


def test_the_keyboard_alone_reaches_a_translation_its_attention_and_a_file(server, visit, tmp_path):
    (path := tmp_path / "메모.md").write_text("# I have a dog.\n", encoding="utf-8")
    page = visit(server)
    page.on("filechooser", lambda chooser: chooser.set_files(path))

    def tab_to(name):
        for _ in range(5):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.id") == name:
                return
        pytest.fail(f"Tab did not reach {name}")

    expect(page.get_by_label("Your text")).to_be_focused()
    page.keyboard.type("Pay 30 euros. Where is the station? ")
    expect(page.locator("#target")).to_have_text("Zahlen Sie 40 Euro. Wo ist der Bahnhof?")
    expect(page.locator("#findings")).to_contain_text("The number '30' is missing or changed.")
    tab_to("attention")
    with page.expect_popup() as opened:
        page.keyboard.press("Enter")
    expect(opened.value.locator("body")).to_contain_text("Wo ist der Bahnhof?")
    assert "explain?q=Where+is+the+station%3F&" in opened.value.url
    opened.value.close()

    tab_to("choose")
    page.keyboard.press("Enter")
    expect(page.locator("#download")).to_have_text("Download 메모.de.md")
    tab_to("download")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.path().read_text(encoding="utf-8") == "# Ich habe einen Wauwau.\n"


def test_a_phone_in_korean_with_a_key(bundled, visit):
    with running(bundled, access=Access("secret")) as server:
        page = visit(server, locale="ko-KR", viewport={"width": 320, "height": 640}, is_mobile=True, has_touch=True)
        page.get_by_label("원문").fill("Where is the station?")
        expect(page.locator("#text-error")).to_have_text("위에 API 키를 입력하세요.")
        page.get_by_label("API 키").fill("secret")
        expect(page.locator("#target")).to_have_text("Wo ist der Bahnhof?")
        assert page.evaluate("document.documentElement.scrollWidth") == 320

        with page.expect_popup() as opened:
            page.get_by_role("button", name="어텐션 보기").tap()
        attention = opened.value
        expect(attention.locator("html")).to_have_attribute("lang", "ko")
        attention.locator("[name=q]").fill("Thank you.")
        attention.keyboard.press("Enter")
        expect(attention.locator("body")).to_contain_text("Dank")
        assert "secret" not in attention.url

        page.get_by_role("button", name="English").tap()
        expect(page.locator("#direction")).to_have_text("English → German")


def test_a_dropped_file_and_typed_markup_stay_text(visit, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    (path := tmp_path / "a.txt").write_text(f"The cat {markup} sees 13 cows.")
    with running_scripted(lambda source: "") as server:
        page = visit(server)
        page.get_by_label("Your text").fill(f"The cat {markup} sees.")
        expect(page.locator("#target")).to_contain_text(markup)
        session = page.context.new_cdp_session(page)
        for kind in ("dragEnter", "dragOver", "drop"):
            dragged = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
            session.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": dragged})
        expect(page.locator("#file-findings")).to_contain_text(markup)
        assert page.locator("img").count() == 0
    page.get_by_label("Your text").press("a")
    expect(page.locator("#text-error")).to_have_text(re.compile("did not answer"))


def test_another_sites_page_cannot_use_the_server_unless_it_is_allowed(browser):  # noqa: F811
    send = """async (url) => {
      const body = new URLSearchParams({ q: "The cat.", source: "en", target: "de" });
      await fetch(url, { method: "POST", body, mode: "no-cors" });
      return fetch(url, { method: "POST", body }).then((answer) => answer.json(), () => null);
    }"""
    with running_scripted() as site, browser.new_page() as page:
        page.goto(f"{site.url}/health")
        with running_scripted() as server:
            assert page.evaluate(send, f"{server.url}/translate") is None and server.seen == []
        with running_scripted(access=Access(origins=[site.url])) as server:
            assert page.evaluate(send, f"{server.url}/translate")["translatedText"] == "The Katze."
