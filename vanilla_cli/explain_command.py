"""vanilla explain: one offline page that shows attention at work on a sentence."""

from argparse import ArgumentParser, Namespace

from .model_options import add_language_options, add_model_options, language_options, search_options, translator_from


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="the sentence to translate, of up to 512 tokens")
    parser.add_argument("--target", metavar="TEXT", help="trace this translation, in place of the model's own")
    parser.add_argument("--output", default="attention.html", metavar="PAGE.html", help="default: %(default)s")
    add_language_options(add_model_options(parser, ensemble=False))


def run(args: Namespace) -> None:
    from modeling_vanilla.console import notice
    from modeling_vanilla.explain.explanation import explain

    explanation = explain(
        translator_from(args, **language_options(args)), args.text, args.target, **search_options(args)
    )
    explanation.save(args.output)
    print(explanation.target)
    notice(f"Wrote {args.output}. Open it in a browser.")
