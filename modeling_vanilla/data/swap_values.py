"""Random numbers, names, codes, placeholders and tags: things that a translation must carry over."""

from collections.abc import Callable, Sequence
from random import Random
from string import ascii_lowercase, ascii_uppercase, digits

from babel import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol, get_group_symbol

from .look_alikes import plain

ONSETS = [*"bcdfghjklmnpqrstvwxyz", *"bdgklmnrst", "", "", "", "br", "ch", "dr", "gr", "kh", "sch", "sh", "st", "zh"]
VOWELS = [*"aeiou" * 6, "y", "y", "ai", "ee", "ei", "ia", "ie", "oo", "ou", "ua", "á", "é", "ö", "í"]
CODAS = [*[""] * 12, *"nnrrllsskmtzvdgh", "ck", "ff", "ll", "ng", "nn", "ss", "tt", "tz"]
QUANTITIES = ["-#", "+#", "#%", "#%", "$#", "€#", "£#", "(#)", "#°C", "#km", "# km", "# kg", "# mg", "# ml", "# GB"]
# In a form, each # becomes a number, each * a word and each ^ a name.
NUMBER_FORMS = ["#-#", "#-#", "#–#", "#/#", "#:#", "#-#-#", "#.#.#", "# #", "#, #", "#x#"]
IDENTIFIERS = ["*_*", "*_*_#", "*^", "^^", "*#", "*()", "@*", "@^#", "*.*", "*.com", "*@*.org", "/*/*", "https://*.*/*"]
PLACEHOLDERS = [
    "%s",
    "%d",
    "%#",
    "%#$s",
    "%.#f",
    "%(*)s",
    "{}",
    "{#}",
    "{*}",
    "{*_*}",
    "{{ * }}",
    "{{*}}",
    "${*}",
    "$*",
]
TAGS = ["b", "i", "a", "u", "em", "strong", "span", "code", "g"]
EMOJI = [*range(0x1F300, 0x1F650), *range(0x1F680, 0x1F6C6), *range(0x1F910, 0x1F9FF), *range(0x2600, 0x27C0)]


def separators(language: str | None) -> tuple[str, str] | None:
    """What the language writes between thousands and before a fraction, if that is known."""
    try:
        locale = Locale.parse((language or "").replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        return None
    return plain(get_group_symbol(locale)), get_decimal_symbol(locale)


class Values:
    """Each is new, so that copying it is the only way to get it right."""

    def __init__(self, random: Random, words: Sequence[str], languages: Sequence[str | None]) -> None:
        self.random, self.words, self.known = random, words, set(words)
        self.separators = [each for each in map(separators, languages) if each]

    def integer(self, most_digits: int = 9) -> str:
        """Runs of one digit and trailing zeros are frequent, because they are what a model miscounts."""
        random = self.random
        length = min(random.choice([1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 6, 6, 7, 8, 9]), most_digits)
        text = random.choice(digits[1:])
        while len(text) < length:
            text += text[-1] if random.random() < 0.12 else random.choice(digits)
        return text[: random.randint(1, length)].ljust(length, "0") if random.random() < 0.2 else text

    def like(self, number: str) -> str:
        """Other digits in the same shape."""
        return "".join(self.random.choice(digits) if each in digits else each for each in number)

    def number(self) -> tuple[str, str]:
        """As the source writes it and as the target does, such as 1,000.5 and 1.000,5."""
        random, kind = self.random, self.random.random()
        source = target = self.integer()
        if kind < 0.1:
            source = target = str(random.randint(1900, 2040))
        elif kind < 0.2:
            source = target = self.fill(random.choice(NUMBER_FORMS), lambda: self.like(self.integer(3)))
        elif kind < 0.45 and len(self.separators) == 2:
            written = f"{int(source):,}"
            if len(source) < 4 or random.random() < 0.15:
                written = f"{random.choice([written, written, source[0], '0'])}.{self.like(self.integer(2))}"
            source, target = (written.translate({ord(","): mark, ord("."): point}) for mark, point in self.separators)
        form = random.choice(QUANTITIES) if random.random() < 0.2 else "#"
        return form.replace("#", source), form.replace("#", target)

    def word(self) -> str:
        """Made of syllables, of letters, or of parts of the corpus's words, so that every kind of piece is copied."""
        random, kind = self.random, self.random.random()
        if kind < 0.45 and self.words:
            first, second = random.choices(self.words, k=2)
            word = first[: random.randint(2, 6)] + second[-random.randint(1, 5) :]
        elif kind < 0.9:
            word = "".join(random.choice(part) for part in (ONSETS, VOWELS, CODAS) * random.choice([1, 2, 2, 2, 3, 3]))
        else:
            word = "".join(random.choices(ascii_lowercase, k=random.randint(3, 8)))
        return self.word() if word in self.known or len(word) < 3 else word  # a real word is to be translated

    def name(self) -> str:
        if self.random.random() < 0.15:
            return self.word()  # as a command or a product may be written
        return self.fill(self.random.choice([*["^"] * 12, *["^ ^"] * 6, "^-^", "^ ^ ^"]))

    def code(self) -> str:
        random, kind = self.random, self.random.random()
        if kind < 0.25:
            return self.fill(random.choice(IDENTIFIERS))
        if kind < 0.4:
            return "".join(random.choices(ascii_uppercase, k=random.randint(2, 5)))
        alphabets = [ascii_uppercase, digits] * 3 + [ascii_uppercase + digits] * 2 + [ascii_lowercase + digits]
        parts = [random.choices(random.choice(alphabets), k=random.randint(1, 5)) for _ in range(random.randint(2, 3))]
        return "".join(random.choice(["", "", "", "-", "-", "-", "_", "/"]) + "".join(each) for each in parts).strip(
            "-_/"
        )

    def placeholder(self) -> str:
        """Or a lone tag, a hashtag or an emoji, which stand in a sentence in the same way."""
        random, kind = self.random, self.random.random()
        if kind < 0.15:
            return chr(random.choice(EMOJI))
        if kind < 0.25:
            return random.choice(["<br>", "<br/>", f'<x id="{self.integer(2)}"/>', f"#{self.word()}"])
        return self.fill(random.choice(PLACEHOLDERS), lambda: random.choice(digits), real_words=True)

    def tags(self) -> tuple[str, str]:
        """An opening tag and its closing one."""
        name = self.random.choice(TAGS)
        attribute = self.fill(self.random.choice([*[""] * 6, ' id="#"', ' href="*"', ' class="*"']))
        return f"<{name}{attribute}>", f"</{name}>"

    def fill(self, form: str, number: Callable[[], str] | None = None, real_words: bool = False) -> str:
        makers = {
            "#": number or (lambda: self.integer(3)),
            "*": lambda: self.random.choice(self.words) if self.words and self.is_real(real_words) else self.word(),
            "^": lambda: self.word().capitalize(),
        }
        return "".join(makers[each]() if each in makers else each for each in form)

    def is_real(self, mostly: bool) -> bool:
        """A real word inside a placeholder or an identifier must stay untranslated too."""
        return self.random.random() < (0.8 if mostly else 0.5)
