"""How well glossary terms, placeholders, tags and capitals come through a trained model.

    python benchmarks/terms.py --model DIR --train train.en train.de --valid val.en val.de [--test test.en test.de]

The word pairs are found by co-occurrence. The target language must write its nouns with a capital, as German does.
"""

import argparse
import re
from collections import Counter, defaultdict

from modeling_vanilla import Translator
from modeling_vanilla.data.lines import read_lines
from modeling_vanilla.evaluation.scoring import score
from modeling_vanilla.translation.protection.glossary import Glossary

WORD = re.compile(r"(?<![\w'-])[^\W\d]{3,}(?![\w'-])")
MIN_DICE = 0.3
SPANS = ("{name}", "https://example.com/a?b=1")

Pairs = list[tuple[str, str]]
Links = list[list[tuple[str, str]]]


def link_nouns(pairs: Pairs, background: Pairs) -> Links:
    """In each pair, the (source word, target noun) that have the best Dice coefficient with each other."""
    words = [(set(WORD.findall(source)), set(WORD.findall(target))) for source, target in pairs + background]
    sources, targets = (Counter(word for sides in words for word in sides[side]) for side in (0, 1))
    together = Counter((source, target) for left, right in words for source in left for target in right)

    def is_best(source: str, target: str, left: set[str], right: set[str]) -> bool:
        rivals = [(other, target) for other in left - {source}] + [(source, other) for other in right - {target}]
        own, *others = (2 * together[a, b] / (sources[a] + targets[b]) for a, b in [(source, target), *rivals])
        return own > max([MIN_DICE, *others])

    return [
        sorted((a, b) for a in left for b in right if a.islower() and b.istitle() and is_best(a, b, left, right))
        for left, right in words[: len(pairs)]
    ]


def glossary_from(pairs: Pairs, links: Links) -> dict[str, str]:
    """The words that the references always translate in the same way."""
    references = defaultdict(list)
    for source, target in pairs:
        for word in WORD.findall(source.lower()):
            references[word].append(WORD.findall(target))
    return {a: b for found in links for a, b in found if all(b in words for words in references[a])}


def chrf(outputs: list[str], references: list[str]) -> str:
    return f"{score(outputs, [references]).chrf:.2f}"


def replaced(text: str, word: str, new: str) -> str:
    return WORD.sub(lambda match: new if match[0] == word else match[0], text)


def measure_glossary(translate, pairs: Pairs, terms: dict[str, str]) -> None:
    sources, references = (list(side) for side in zip(*pairs, strict=True))
    wanted = [[terms[word] for word in WORD.findall(source.lower()) if word in terms] for source in sources]
    for name, glossary in (("without", None), ("with", Glossary(terms))):
        outputs = translate(sources, glossary=glossary)
        found = [term in re.findall(r"\w+", text) for text, row in zip(outputs, wanted, strict=True) for term in row]
        print(f"{name} the glossary: {sum(found)} of {len(found)} terms, chrF {chrf(outputs, references)}")


def measure_spans(translate, cases: list[tuple[str, str, str, str]]) -> None:
    """A noun gives way to a span on both sides. It is scored as one short word, so that it does not dominate."""
    for span in SPANS:
        sources = [replaced(source, a, span) for source, _, a, _ in cases]
        references = [replaced(target, b, "§§§§") for _, target, _, b in cases]
        for protect in (False, True):
            outputs = translate(sources, protect=protect)
            kept = sum(text.count(span) == 1 for text in outputs)
            quality = chrf([text.replace(span, "§§§§") for text in outputs], references)
            print(f"{span}, protect={protect}: {kept} of {len(cases)} kept, chrF {quality}")


def measure_tags(translate, cases: list[tuple[str, str, str, str]]) -> None:
    outputs = translate([replaced(source, a, f"<b>{a}</b>") for source, _, a, _ in cases])
    judged = [(text, b) for text, (*_, b) in zip(outputs, cases, strict=True) if b in WORD.findall(text)]
    print(f"tags: around exactly the right noun in {sum(f'<b>{b}</b>' in text for text, b in judged)} of {len(judged)}")


def cases_from(pairs: Pairs, links: Links) -> list[tuple[str, str, str, str]]:
    """From each pair, one linked noun that occurs once."""
    cases = []
    for number, ((source, target), found) in enumerate(zip(pairs, links, strict=True)):
        if once := [(a, b) for a, b in found if WORD.findall(source).count(a) == WORD.findall(target).count(b) == 1]:
            cases.append((source, target, *once[number % len(once)]))
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--train", nargs=2, required=True, help="only to count which words occur together")
    parser.add_argument("--valid", nargs=2, required=True, help="the glossary is made from these pairs")
    parser.add_argument("--test", nargs=2, help="other pairs on which to try that glossary")
    args = parser.parse_args()
    train, valid, test = (
        list(zip(*map(read_lines, files), strict=True)) if files else []
        for files in (args.train, args.valid, args.test)
    )
    translator = Translator.from_pretrained(args.model)

    def translate(texts: list[str], **options) -> list[str]:
        return [best.text for (best,) in translator.n_best(texts, 1, split_sentences=False, **options)]

    links = link_nouns(valid, train)
    terms, cases = glossary_from(valid, links), cases_from(valid, links)
    print(f"validation, {len(terms)} glossary entries")
    measure_glossary(translate, valid, terms)
    measure_spans(translate, cases)
    measure_tags(translate, cases)
    sources, references = ([text.upper() for text in side] for side in zip(*valid, strict=True))
    print(f"in capitals: chrF {chrf(translate(sources), references)}")
    if test:
        print("test, the same glossary")
        measure_glossary(translate, test, terms)


if __name__ == "__main__":
    main()
