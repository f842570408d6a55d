"""The same as `plantnet train`."""

import sys

from plantnet.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
