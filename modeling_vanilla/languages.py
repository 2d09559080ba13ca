"""Language codes, as users and models write them."""

from functools import lru_cache


@lru_cache
def language_of(code: str) -> str:
    """The language alone, in its shortest code: `de-DE`, `deu` and `ger` give `de`, and `cmn_Hant` gives `zh`."""
    from langcodes import Language, LanguageTagError

    language = code.replace("_", "-").partition("-")[0].lower()
    try:
        return Language.get(language).prefer_macrolanguage().language or language
    except LanguageTagError:  # a model may have any name for a side, such as "question"
        return language
