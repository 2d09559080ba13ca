"""Where the text of each cue lies in an SRT or WebVTT file."""

import re
from typing import NamedTuple

from .document import Document

TIME = r"(?:(\d+):)?(\d\d?):(\d\d?)[,.](\d{1,3})"
TIMING = re.compile(rf"\s*{TIME}\s*-->\s*{TIME}(?:\s.*)?")
LOOKS_LIKE_TIMING = re.compile(r"\s*\d+:\d\d:\d\d[,.]\d|.*\d\s*-->|.*-->\s*\d")
NOT_A_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")


class Cue(NamedTuple):
    start: float  # in seconds
    end: float
    lines: list[int]  # the indices of those that hold its text


def cues_in(document: Document, lines: list[str]) -> list[Cue]:
    is_vtt = document.format == "vtt"
    if is_vtt and not lines[0].startswith("WEBVTT"):
        raise document.error("line 1", "a WebVTT file begins with WEBVTT. If this is SRT, add --format srt.")
    timings = [TIMING.fullmatch(line) if "-->" in line else None for line in [*lines, ""]]
    cues: list[Cue] = []
    block = ""  # what the lines since the last blank one are: a "cue", a "note", or nothing yet
    for index, line in enumerate(lines):
        is_number = line.strip().isdecimal()
        if timing := timings[index]:
            cues.append(Cue(seconds(*timing.groups()[:4]), seconds(*timing.groups()[4:]), []))
            block = "cue"
        elif not line.strip():
            block = block if is_vtt and line else ""  # YouTube starts a cue with a line of one space
        elif block == "note" or (is_vtt and not block and NOT_A_CUE.match(line)):
            block = "note"
        elif timings[index + 1] and (is_number or (is_vtt and not block)):
            continue  # the cue's number or name
        elif LOOKS_LIKE_TIMING.match(line) or (not block and (is_vtt or is_number or not cues)):
            at = index + 1 + (not LOOKS_LIKE_TIMING.match(line) and index + 1 < len(lines) and is_number)
            example = "00:01:02.500 --> 00:01:04.000".replace(".", "." if is_vtt else ",")
            raise document.error(f"line {at}", f"expected a cue's times, as in {example}. Correct it.")
        else:  # in SRT, also after a stray blank line
            cues[-1].lines.append(index)
            block = "cue"
    return [cue for cue in cues if cue.lines]


def seconds(*fields: str | None) -> float:
    hours, minutes, whole, fraction = (field or "0" for field in fields)
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{whole}.{fraction}")
