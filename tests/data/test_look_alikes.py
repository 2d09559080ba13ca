import pytest

from modeling_vanilla.data.look_alikes import plain


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the\u00a0bus\u202fstop\u2009is\u3000here", "the bus stop is here"),
        ("Kran\u00adken\u200bhaus\u2060\ufeff", "Krankenhaus"),
        ("Auf\u200clage", "Auflage"),
        ("a ﬂat ﬁsh", "a flat fish"),
        ("well\u2011known", "well-known"),
        ("Ｒｏｏｍ １２，ｶﾞｽ", "Room 12，ガス"),
        ("\u200eHello \u2068Ann\u2069\u200f", "Hello Ann"),
        ("cafe\u0301 cafe\u00ad\u0301", "café café"),
        ("𝗜 𝗮𝗺 here", "I am here"),
        ("\ufeb3\ufefc\ufee1", "سلام"),
    ],
)
def test_a_look_alike_becomes_the_ordinary_character(text, expected):
    assert plain(text) == plain(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "می\u200cخواهم",
        "क्\u200dष",
        "അവന്\u200d വന്നു",
        "👩\u200d👩\u200d👧 ❤\ufe0f",
        "ខ្ញុំ\u200bទៅ",
        "שלום\u200f (Ann)",
        "ᠮᠣᠩᠭᠣᠯ\u202fᠤᠨ",
        "山田\u3000太郎！",
        "10 m², ½ cup, 𝑥 = 2, ™ … “it’s”\t",
    ],
)
def test_what_a_script_or_a_meaning_needs_stays(text):
    assert plain(text) == text
