import pytest
from babel.numbers import format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_vanilla.translation.checker import check_translation


def kinds(source, translation, languages="en de", **options):
    return [finding.kind for finding in check_translation(source, translation, *languages.split(), **options)]


@pytest.mark.parametrize(
    ("source", "translation", "languages"),
    [
        ("Pay 1,000.5 now", "Zahle 1.000,5", "en de"),
        ("3 dogs and twelve cats", "drei Hunde und 12 Katzen", "en de"),
        ("a 3-year plan", "ein dreijähriger Plan", "en de"),
        ("at 3 pm or 4:30 pm", "um 15 Uhr oder 16.30 Uhr", "en de"),
        ("at 10:30", "10시 30분에", "en ko"),
        ("20,000 and 35 million", "2만과 3천5백만", "en ko"),
        ("$2.5 billion", "25亿美元", "en zh"),
        ("25억 원", "2.5 billion won", "ko en"),
        ("with 2 dogs", "с двумя собаками", "en ru"),
        ("-4 °C and 5%", "minus 4 Grad und 5 Prozent", "en de"),
        ("on 12/25/2020", "am 25. Dezember 2020", "en de"),
        ("in October", "10월에", "en ko"),
        ("10월에", "in October", "ko en"),
        ("the 1990s and 2018-19", "die Neunziger und 2018/2019", "en de"),
        ("5 to 6 million", "500만에서 600만", "en ko"),
        ("60 miles away", "rund 100 km entfernt", "en de"),
        ("a 50% tax on 250 m2", "eine 50 %-Steuer auf 250 m²", "en de"),
        ("20世纪30年代", "the 1930s", "zh en"),
        ("142 million", "1억 4천 2백만", "en ko"),
        ("2배", "double", "ko en"),
        ("page 42", "صفحة ٤٢", "en ar"),
        ("COVID-19 and MP3", "Covid-19 und MP3-Dateien", "en de"),
        ("No, no, no, no!", "Nein, nein, nein, nein!", "en de"),
        ("What is 12 times 12?", "144", "question answer"),
    ],
)
def test_what_a_good_translator_changes_is_allowed(source, translation, languages):
    assert kinds(source, translation, languages) == []


@pytest.mark.parametrize(
    ("source", "translation", "kind"),
    [
        ("Room 4471", "Zimmer 441", "number"),
        ("3 dogs", "dreizehn Hunde", "number"),
        ("It cost 9 euros in September", "Es kostete Euro im September", "number"),
        ("2 million people", "ein paar Millionen Menschen", "number"),
        ("3 dogs and 3 cats", "3 Hunde und Katzen", "number"),
        ("75 000 shops", "75 0000 Läden", "number"),
        ("1 224 km of pipe", "eine Leitung von 224 km", "number"),
        ("at 12:00", "um 12:000 Uhr", "number"),
        ("-5 degrees today", "heute 15 Grad", "number"),
        ("9 mm and 3 m", "9 und 3 kommen", "number"),
        ("over 0", "über 00", "number"),
        ("in 2013", "im Jahr 13", "number"),
        ("1,500 people", "1,5 Leute", "number"),
        ("-5 degrees", "5 Grad", "number"),
        ("It is 5 degrees", "Es sind -5 Grad", "number"),
        ("5 km away", "5 Kilogramm weit", "number"),
        ("for $5", "für 5 Euro", "number"),
        ("2 billion", "2 Billionen", "number"),
        ("at 10:05", "um 10:00 Uhr", "number"),
        ("at 3 am", "um 15 Uhr", "number"),
        ("agent 007", "Agent 7", "number"),
        ("Exit code 1.", "Ein Fehlercode.", "number"),
        ("many dogs", "4471 Hunde", "added"),
        ("Hello", "Hallo %s", "added"),
        ("Hello {name}", "Hallo {name} {name}", "added"),
        ("Order QZ-904", "Bestellung QZ-904-X", "span"),
        ("See <b>it</b>", "Sieh <b></b>es", "span"),
        ("%s has %d", "%d hat %s", "order"),
        ("Hello", " . ", "empty"),
        ("The dog barks", "Der Hund und der Hund und der Hund und der Hund", "loop"),
        ("The dog barks", "Der Hunununununund", "loop"),
        ("The dog that we saw in the park yesterday was barking at every child.", "Der Hund.", "short"),
        ("Yes.", "Ja, das ist eine Sache, über die wir noch lange reden müssen.", "long"),
    ],
)
def test_what_is_lost_changed_or_added_is_found(source, translation, kind):
    assert kinds(source, translation)[:1] == [kind]


def test_terms_and_patterns_are_checked_too():
    assert kinds("The cow", "Die Kuh", glossary={"cow": "Rind"}) == ["term"]
    assert kinds("Blue Sky", "Blauer Himmel", protect=["Blue Sky"]) == ["span"]


@settings(max_examples=100)
@given(st.decimals(-(10**9), 10**9, places=2), st.permutations(["en", "de", "fr", "ru", "hi", "es", "ko"]))
def test_a_number_is_known_as_any_locale_writes_it_and_a_changed_one_is_not(value, locales):
    source, same, other = (
        f"Sum: {format_decimal(amount, locale=locale)} net"
        for amount, locale in zip((value + 0, value + 0, value + 7), (locales[0], locales[1], locales[1]), strict=True)
    )
    assert kinds(source, same, " ".join(locales[:2])) == []
    assert kinds(source, other, " ".join(locales[:2])) == ["number"]
