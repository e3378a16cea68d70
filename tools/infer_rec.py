"""`rscan predict` as a script, for launchers and classic TIPC configs."""

import sys

from rscan.cli import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))
