"""Superscripts and subscripts, which belong to their word in H₂O and 10³, and to none as a footnote's mark."""

from ..translation.marked import Role
from ..translation.protection.markup import whole_element

LONGEST_CONTEXT = 40


def raised_extent(before: str, after: str) -> tuple[Role, int, int]:
    """The role of raised text that lies between these two, and how many characters of each go with it."""
    before, after = before[-LONGEST_CONTEXT:], after[:LONGEST_CONTEXT]
    start, end, span = whole_element(f"{before}^{after}", len(before), len(before) + 1, "sup")
    return span.role, len(before) - start, end - len(before) - 1
