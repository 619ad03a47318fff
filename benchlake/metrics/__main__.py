"""`python -m benchlake.metrics FOLDER` prints the folder's snapshots, added up, for Prometheus."""

import argparse

from benchlake.errors import BenchlakeError
from benchlake.metrics import to_prometheus

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchlake.metrics", description=__doc__)
    parser.add_argument("folder", help="a folder of metrics snapshots")
    try:
        print(to_prometheus(parser.parse_args().folder), end="")
    except (BenchlakeError, OSError) as error:
        parser.exit(2, f"benchlake: {error}\n")
