import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla import UserError, translate_content
from tests.documents.stand_ins import accented, hostile_texts, segments_of, through
from tests.translation.scripted import scripted, well_read

texts = st.text("ao :#'\"\n\\-é😀", max_size=12)
trees = st.recursive(
    texts | st.integers() | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
)
STYLES = """\
# Böse comment 😀
plain: Hello world  # stays
single: 'Hello'
double: &anchor "Hello"
again: *anchor
flow: [Hello, {key: Hello}]
folded: >-
  Hello
  world

  More
literal: |  # also stays
  Hello
    world

wrapped: Hello
  world
other: [no, 1.50, null, 2020-01-01, !ruby/regexp /word/]
symbol: :month
"""


def mapped(tree, write):
    if isinstance(tree, dict):
        return {key: mapped(value, write) for key, value in tree.items()}
    if isinstance(tree, list):
        return [mapped(value, write) for value in tree]
    return write(tree) if isinstance(tree, str) else tree


@given(trees, st.sampled_from([None, 2]), st.booleans())
def test_only_the_string_values_of_json_change(tree, indent, in_ascii):
    source = json.dumps(tree, indent=indent, ensure_ascii=in_ascii)
    assert through(source, "json", str) == source
    assert json.dumps(json.loads(through(source, "json"))) == json.dumps(mapped(tree, accented))


@given(trees, st.sampled_from([None, "'", '"', "|", ">"]), st.booleans())
def test_only_the_string_values_of_yaml_change(tree, style, in_flow):
    source = yaml.dump({"root": tree}, default_style=style, default_flow_style=in_flow, allow_unicode=True, width=20)
    assert through(source, "yaml", str) == source
    assert yaml.safe_load(through(source, "yaml")) == mapped(yaml.safe_load(source), accented)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_yaml_keeps_its_comments_and_styles(newline):
    expected = STYLES.replace("Hello", "Hellǒ").replace("world", "wǒrld").replace("More", "Mǒre")
    expected = expected.replace("Hellǒ\n  wǒrld", "Hellǒ wǒrld")
    assert through(STYLES.replace("\n", newline), "yaml") == expected.replace("\n", newline)


@given(
    hostile_texts.filter(lambda text: not set(text) & set("<{}")) | st.sampled_from(["no", "1", "~", "null", "a: b"])
)
def test_what_the_model_writes_stays_a_string(text):
    source = STYLES.rpartition("other")[0]
    assert yaml.safe_load(through(source, "yaml", lambda _: text)) == mapped(yaml.safe_load(source), lambda _: text)


def test_notes_in_arb_stay_and_its_locale_is_set():
    source = '{"@@locale": "en", "a": "Go", "@a": {"description": "A word"}, "n": 1.50}'
    assert through(source, "json") == source.replace('"en"', '"de"').replace("Go", "Gǒ")


def test_an_icu_message_keeps_its_syntax():
    source = json.dumps({"a": "{n, plural, one {# book} other {# books}}"})
    with scripted(str.upper, well_read()) as translator:
        assert translate_content(translator, source, "json").content == source.replace("books", "BOOKS").replace(
            "book", "BOOK"
        )


@pytest.mark.parametrize(
    ("source", "written", "kept"),
    [
        ("Go on", "Los <b> {x}", "Los ‹b> (x)"),
        ("Of {name}", "D'{name}", "D’{name}"),
        ("Hi {name}", "Hallo {name}}", "Hi {name}"),
    ],
)
def test_the_model_adds_no_syntax_to_a_message(source, written, kept):
    assert json.loads(through(json.dumps(source), "json", lambda _: written)) == kept


@pytest.mark.parametrize(
    ("format", "source", "message"),
    [
        ("json", '{\n"a": "b",\n}', "line 2, column 9: not valid JSON"),
        ("yaml", "a: b\nc: d: e\n", "line 2: not valid YAML"),
        ("json", "[" * 100_000, "nested"),
        ("yaml", "[" * 100_000, "nest"),
    ],
    ids=range(4),
)
def test_damage_is_named(format, source, message):
    with pytest.raises(UserError, match=message):
        through(source, format)


def test_aliases_are_not_expanded():
    levels = "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(60))
    assert segments_of("k0: &k0 Hello\n" + levels, "yaml") == ["Hello"]
