"""`python -m vanilla_cli` is `vanilla`."""

from vanilla_cli.main import main

main()
