"""The `blessim` program."""

import os
import signal
import sys

from ._native import run_program


def main() -> int:
    """Do what the command line asks for, and give the exit status."""
    script = os.path.realpath(sys.argv[0])
    if script != os.path.realpath(__file__):
        # On Windows, the launcher takes the extension off its own name.
        os.environ["BLESSIM_PROGRAM"] = script if os.path.exists(script) else f"{script}.exe"
    # The program deals with Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_program(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
