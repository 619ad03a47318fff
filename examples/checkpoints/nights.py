"""Several nights of training, each collected by `benchlake run`. On the last one the checkpoint writes are
slow and the model is another, and its summary says both.

    python examples/checkpoints/nights.py checkpoint-demo
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="where the checkpoints, the lake and the site go")
parser.add_argument("--nights", type=int, default=4)
options = parser.parse_args()
options.folder.mkdir(parents=True, exist_ok=True)
shutil.copy(HERE / "benchlake.toml", options.folder)

for night in range(1, options.nights + 1):
    last = night == options.nights
    print(f"Night {night} of {options.nights}", file=sys.stderr)
    changes = ["--slow-write", "--seed", "1"] if last else []
    subprocess.run([sys.executable, HERE / "train.py", options.folder, *changes], check=True)
    subprocess.run(
        [sys.executable, "-m", "benchlake", "run", "--commit", f"night-{night}"],
        cwd=options.folder,
        stdout=None if last else subprocess.DEVNULL,
        check=True,
    )
