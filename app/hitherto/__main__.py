"""Where the `hitherto` command starts."""

import sys


def main() -> None:
    # A hook goes past the parser, which is slow to import, and would block the agent by exiting with 2 on bad usage.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from hitherto.agents.coding.hook import main as run
    else:
        from hitherto.cli.main import main as run
    run()


if __name__ == "__main__":
    main()
