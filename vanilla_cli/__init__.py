"""The `vanilla` command. It imports the library only when a command runs, so that --help is quick."""
