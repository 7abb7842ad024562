"""Where the `hitherto` command starts."""

import gc
import os
import sys


def main() -> None:
    # A hook goes past the parser, which is slow to import, and would block the agent by exiting with 2 on bad usage.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        gc.disable()
        from hitherto.agents.coding import hook

        hook.main()
        os._exit(0)  # it has flushed and closed all; taking Python down in order would add a tenth to its time
    from hitherto.cli import main as cli

    cli.main()


if __name__ == "__main__":
    main()
