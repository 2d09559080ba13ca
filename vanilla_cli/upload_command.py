"""`vanilla upload DIR REPO_ID`"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Only the model, its tokenizer, code, card and licence are sent. Log in first with `hf auth login`."
    parser.add_argument("folder", metavar="DIR", help="a model's or an adapter's folder")
    parser.add_argument("repo_id", metavar="REPO_ID", help="such as your-name/en-de; it is created if need be")
    parser.add_argument("--public", action="store_true", help="make a new repository public (default: private)")
    parser.add_argument("--revision", metavar="BRANCH", help="a branch, created if need be (default: main)")
    parser.add_argument("--commit-message", metavar="TEXT")


def run(args: argparse.Namespace) -> None:
    from modeling_vanilla.training.hub import upload

    options = {"private": not args.public, "revision": args.revision, "commit_message": args.commit_message}
    print(f"Uploaded to {upload(args.folder, args.repo_id, **options)}")
