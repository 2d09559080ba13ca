"""`accelerate launch train.py ...` and `torchrun train.py ...` are `vanilla train ...`."""

import sys

from vanilla_cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
