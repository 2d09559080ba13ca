"""Language codes, as users and models write them."""


def language_of(code: str) -> str:
    """`pt-BR` -> `pt`, `kor_Hang` -> `kor`."""
    return code.replace("_", "-").partition("-")[0].lower()
