"""Scores `benchlake changes --series` beside Apache Otava, asv and ruptures.

A detection matches one label at most five points away. `changes_peers.py` says how to install the peers.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import changes_series
from changes_peers import PEERS
from harness import BENCHLAKE, report

TARGETS = {"synthetic": 0.94, "real": 0.92}


def hits(labels, found):
    left = sorted(found)
    for label in labels:
        if near := [at for at in left if abs(at - label) <= 5]:
            left.remove(near[0])
    return len(found) - len(left)


def score(name, series, labels, found):
    right = sum(hits(sorted(labels.get(key, [])), found.get(key, [])) for key in series)
    true, claimed = (sum(len(places.get(key, [])) for key in series) for places in (labels, found))
    quiet = [key for key in series if key not in labels]
    alarms = 1000 * sum(len(found.get(key, [])) for key in quiet) / sum(len(series[key]) for key in quiet)
    f1 = 2 * right / (true + claimed)
    print(
        f"  {name:15} precision {right / claimed:.3f}, recall {right / true:.3f}, F1 {f1:.3f}, "
        f"false alarms {alarms:.2f}"
    )
    return f1, alarms


def detect(path):
    done = subprocess.run(
        [*BENCHLAKE, "changes", "--series", path, "--json"], check=True, stdout=subprocess.PIPE
    )
    found = {}
    for row in json.loads(done.stdout):
        found.setdefault(row["series"], []).append(row["index"])
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="the Python that has the peers; without it, only benchlake is scored")
    parser.add_argument("--data", type=Path, default=changes_series.LABELLED)
    parser.add_argument("--quick", action="store_true", help="the first 60 series of each set")
    options = parser.parse_args()
    for name, (series, labels) in changes_series.sets(options.data, 450).items():
        series = dict(list(series.items())[: 60 if options.quick else None])
        print(f"{name}: {len(series)} series")
        with tempfile.TemporaryDirectory() as folder:
            path = changes_series.write(Path(folder, "series.csv"), series)
            f1, alarms = score("benchlake", series, labels, detect(path))
            for peer in PEERS if options.peers else ():
                score(peer, series, labels, changes_series.run_peer(options.peers, peer, path)[0])
        if name in TARGETS:
            report(f"{name}: F1", f1, at_least=TARGETS[name])
        report(f"{name}: false alarms per 1,000 points", alarms, at_most=0.3)


if __name__ == "__main__":
    main()
