import sys

from tipc_common.launch import harness

if __name__ == "__main__":
    sys.exit(harness())
