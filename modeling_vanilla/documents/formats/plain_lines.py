"""Plain text, a segment for each line."""

from ..document import Document, Write


def parse(document: Document) -> Write:
    lines = document.decode().split("\n")
    segments = [document.add(line.rstrip("\r"), f"line {number}", "line") for number, line in enumerate(lines, 1)]
    ends = [line[len(line.rstrip("\r")) :] for line in lines]
    # A stored translation may have line ends of its own.
    return lambda: document.encode(
        "\n".join(x.text.replace("\n", " ") + end for x, end in zip(segments, ends, strict=True))
    )
