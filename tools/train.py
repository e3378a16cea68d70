"""`rscan train` as a script, for launchers and classic TIPC configs."""

import sys

from rscan.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
