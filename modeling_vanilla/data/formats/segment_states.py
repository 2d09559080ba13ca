"""Why a segment's translation is not to be relied on, or None if it is, in each tool's own terms."""

from .inline_codes import MEMOQ, PHRASE, TRADOS
from .xml_stream import Element

XLIFF_FINISHED = ("translated", "signed-off", "final")
XLIFF_SUGGESTIONS = ("fuzzy-match", "mt-suggestion", "leveraged-mt", "tm-suggestion")
NEEDS_REVIEW = "vanilla:needs-review"  # XLIFF 2 has no such state of its own
TRADOS_FINISHED = ("Translated", "ApprovedTranslation", "ApprovedSignOff")


def unit_state(unit: Element, target: Element | None) -> str | None:
    """XLIFF 1.2. A tool that keeps a state of its own does not keep the standard's up to date."""
    if status := unit.get(MEMOQ + "status"):
        if status == "Proofread" or "Confirmed" in status:
            return None
        return {"NotStarted": "untranslated", "Rejected": "rejected"}.get(status, "fuzzy")
    if confirmed := unit.get(PHRASE + "confirmed"):  # the step of the workflow at which it was
        return "fuzzy" if confirmed in ("0", "false") else None
    if target is None or not target.attrib:
        return None
    state, qualifier = target.get("state", ""), target.get("state-qualifier", "")
    if state in ("new", "needs-translation"):
        return "untranslated"
    if "rejected" in state.lower() or (qualifier.startswith("rejected") and state not in ("signed-off", "final")):
        return "rejected"
    is_suggestion = qualifier in XLIFF_SUGGESTIONS and state not in XLIFF_FINISHED and unit.get("approved") != "yes"
    is_unfinished = state.startswith(("needs-", "x-needs-")) or state.lower() in ("x-draft", "x-fuzzy")
    return "fuzzy" if is_suggestion or is_unfinished or target.get("equiv-trans") == "no" else None


def segment_state(segment: Element) -> str | None:
    """XLIFF 2. Many files give no state at all, so its default of "initial" is not assumed."""
    if "rejected" in segment.get("subState", "").lower():
        return "rejected"
    is_unreviewed = (segment.get("state"), segment.get("subState")) == ("translated", NEEDS_REVIEW)
    return "fuzzy" if segment.get("state") == "initial" or is_unreviewed else None


def trados_states(unit: Element) -> dict[str, str | None]:
    """By the `mid` of each segment's mark, in which a split segment's "1 a" is "1_x0020_a"."""
    definitions = unit.iterfind(f"{TRADOS}seg-defs/{TRADOS}seg")
    return {seg.get("id", "").replace(" ", "_x0020_"): trados_state(seg.get("conf")) for seg in definitions}


def trados_state(level: str | None) -> str | None:
    if level in TRADOS_FINISHED:
        return None
    return "untranslated" if not level else "rejected" if level.startswith("Rejected") else "fuzzy"


def memory_state(unit: Element) -> str | None:
    """TMX has no states, but Trados exports its own as a property."""
    for prop in unit.iterchildren("{*}prop"):
        if prop.get("type") == "x-ConfirmationLevel" and prop.text not in (None, "Unspecified"):
            return trados_state(prop.text)
    return None
