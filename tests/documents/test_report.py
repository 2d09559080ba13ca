import json

from modeling_vanilla import translate_content
from modeling_vanilla.documents import report
from modeling_vanilla.translation.results import Finding, Translation
from tests.documents.stand_ins import StandIn
from tests.explain.test_page import browser, show  # noqa: F401

ATTACK = "</td></script><img src=x onerror=alert(1)>"
RESULTS = {
    "Sure": Translation(("Sicher",), -1, 0.9),
    "Stored": Translation(("Gespeichert",), origin="memory"),
    ATTACK: Translation((ATTACK + "!",), -1, 0.9, (Finding("span", ATTACK),)),
    "Unsure": Translation(("Unsicher",), -1, 0.3),
    "Lost": Translation(("Lost",), -1, 1.0, (Finding("empty", "Lost"),)),
}


class Prepared(StandIn):
    def translate(self, texts, **options):
        self.seen += texts
        return [RESULTS[text] for text in texts]


def review_of(translator, texts):
    return translate_content(translator, json.dumps(texts), name="<b>.json").review


def test_the_most_doubtful_come_first_and_a_repeat_is_translated_once():
    rows = review_of(translator := Prepared(), [*RESULTS, "Sure"]).rows
    assert [row.source for row in rows] == ["Lost", "Unsure", ATTACK, "Sure", "Sure", "Stored"]
    assert [row.origin for row in rows] == ["source", *["model"] * 4, "memory"]
    assert translator.seen == list(RESULTS)


def test_the_page_shows_text_as_text_and_filters_it(show, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(report, "PAGE_ROWS", 3)
    review_of(Prepared(), list(RESULTS)).save(tmp_path / "review.html")
    page = show((tmp_path / "review.html").read_text(encoding="utf-8"))
    sources = page.locator("tbody tr:visible td:nth-child(3)")
    assert (page.title(), page.locator("img, b").count()) == ("What to review in <b>.json", 0)
    assert sources.all_inner_texts() == ["Lost", "Unsure", ATTACK]
    page.get_by_role("button", name="Show more").click()
    assert sources.count() == 5
    page.get_by_label("Search").fill("sicher")
    assert sources.all_inner_texts() == ["Unsure", "Sure"]
    page.get_by_label("Search").fill("")
    page.locator("#show").select_option("memory")
    assert sources.all_inner_texts() == ["Stored"]
