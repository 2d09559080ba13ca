import pytest

from modeling_vanilla.translation.protection.alphabet import Alphabet
from modeling_vanilla.translation.protection.icu import narrow_branches, widen_branches
from modeling_vanilla.translation.protection.readings import Languages
from modeling_vanilla.translation.protection.spans import SpanFinder
from tests.translation.scripted import scripted, well_read

# Each span is written between ‹ and ›.
CASES = [
    "See ‹https://example.com/a_(b)?q=1#top›.",
    "(‹www.example.org›), ‹[›it‹](http://x.example/y)› and ‹<https://y.example>›",
    "请访问‹https://example.com›了解",
    "‹https://ko.example/wiki/서울› 그리고 ‹a.b+c@example.co.kr›로",
    "‹{0}› ‹{}› ‹{n:>3}› ‹{{ user.name }}› ‹${HOME}› ‹%{x}› ‹{when, date, short}›",
    "‹%s›, ‹%1$d›, ‹%(n)s›, ‹%.2f%%›, ‹%count%›, ‹%-*s›, ‹%zu›, ‹%2›, ‹%L1›, ‹75%%›, ‹0x%04x›, ‹%s:%d›",
    "Hi ‹$name›, run ‹$(date)› in ‹$HOME/bin›‹\\n›‹{% else %}›Bye ‹{# note #}› ‹<%= who %>›",
    '‹<a href="x.html" title="a > b">›it‹</a>›‹<!-- note -->› ‹<input disabled>›',
    "Run ‹<code>a < b <i>c</i></code>› ‹<0>›now‹</0>› on ‹<file>› or ‹``x ` y``›",
    "Keep ‹<b class='x notranslate'>Red <b>Oak</b> Inn</b>›, ‹CO<sub>2</sub>› and trees‹<sup>[4]</sup>›",
    "‹**›Bold‹**›, ‹_›slanted words‹_› and ‹~~›gone‹~~›, but this ‹*› that and a*",
    "Salt ‹&amp;› pepper‹&nbsp;›or caf&eacute; at ‹AT&amp;T›",
    "E‹&›xit R&D, salt ‹&› oil ‹+› more‹&hellip;› for ‹[FIRST NAME]› in ‹docs/api/›",
    "Ask ‹@blue_jay› about ‹#DeepWork› on ‹news.example.org/today›.",
    "Edit ‹~/.config/app.toml›, ‹src/main.c›, ‹.gitignore› and ‹C:\\Program Files\\App\\a.exe›.",
    "Call ‹read_file()›, ‹os.path.join›, ‹userId› or ‹std::sort› with ‹--no-cache› in ‹C++›.",
    "Part ‹ZX-81/B›, ‹x86›, ‹v2.4.1›, ‹10.0.0.1:80›, ‹3f9a1c›, ‹2025-01-31› and ‹+1 555 010 0199›",
    "Is ‹p<q› and ‹q>r›, or ‹3 < 4›? Pay by ‹PayPal›.",
    "50% of 100%sure, 5 % done, I <3 you, and/or he/she, e.g. the U.S. at 5 p.m., #1 for $5",
    "A 12-pack, the 21st, the 1990s, 10GB, 5PM, A 24-YEAR-OLD, 25.12.2020, 1.000.000, 2018-2019, R&D -- so",
]


def marked(text, finder):
    hidden, spans = finder(text, languages=Languages("en", "de"))
    remaining = iter(spans)
    return "".join(
        f"‹{next(remaining).text}›" if "\ufdd0" <= character <= "\ufdef" else character for character in hidden
    )


@pytest.mark.parametrize("case", CASES)
def test_spans_are_found_whole_and_prose_is_left_alone(case):
    assert marked(case.replace("‹", "").replace("›", ""), SpanFinder()) == case


@pytest.mark.parametrize(
    "case",
    [
        "A family ‹👩‍👩‍👦›, a flag ‹🇰🇷›, a key ‹1️⃣› and a thumb ‹👍🏿👍›",
        "He said ‹мне не надо› and ‹می‌خواهم› to ‹Dvořák›, ‹→› naïvely",
        "나는 ‹Москва›를 鑫",  # a rare character of a script that it knows is for the model to read
    ],
)
def test_what_the_model_never_saw_is_a_span(case):
    assert marked(case.replace("‹", "").replace("›", ""), SpanFinder(alphabet=Alphabet(well_read()[1]))) == case


def test_the_branches_of_an_icu_message_are_read_as_whole_sentences():
    text = "Hi. {who} sees {n, plural, offset:1 =0 {no cat} one {# cat} other {# cats}} today."
    with scripted(lambda source: source.replace("cat", "cow"), well_read()) as translator:
        assert translator(text) == text.replace("cat", "cow")
    assert translator.seen == ["Hi.", *(f"{{who}} sees {what} today." for what in ("no cat", "1 cat", "15 cats"))]
    assert narrow_branches(widen_branches(text)) == text


def test_icu_messages_may_nest_and_span_lines():
    text = "{g, select,\n  she {{n, plural, one {her # cat} other {her # cats}}}\n  other {a cat}\n}"
    with scripted(lambda source: source.replace("1 cat", "eine cat").replace("cat", "cow"), well_read()) as translator:
        assert translator(text) == text.replace("cat", "cow")
    assert translator.seen == ["her 1 cat", "her 15 cats", "a cat"]
