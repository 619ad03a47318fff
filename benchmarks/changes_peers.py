"""Runs one peer on a CSV of series, and prints its detections and CPU seconds as JSON.

The other change benchmarks start it with the peers' Python, which is made by:

    uv venv peers && uv pip install -p peers apache-otava==0.8.0 asv==0.6.6 ruptures==1.1.10
"""

import csv
import json
import math
import sys
import time

import numpy as np


def otava(values, pvalue=0.001):
    from otava.analysis import compute_change_points

    return [point.index for point in compute_change_points(values, 50, pvalue)[0]]


def asv(values):
    from asv.step_detect import detect_steps

    return [step[0] for step in detect_steps(values)[1:]]


def asv_tuned(values):
    from asv.step_detect import solve_potts_autogamma

    size = len(values)
    return solve_potts_autogamma(values, [1] * size, beta=2 * math.log(size) / size, min_size=4)[0][:-1]


def ruptures_tuned(values):
    from ruptures import KernelCPD

    detector = KernelCPD("rbf").fit(np.array(values))
    return detector.predict(pen=0.7 * math.log(len(values)))[:-1]


PEERS = {
    "otava": otava,
    "otava-tuned": lambda values: otava(values, 0.0001),
    "asv": asv,
    "asv-tuned": asv_tuned,
    "ruptures-tuned": ruptures_tuned,
}


def main():
    detect, series = PEERS[sys.argv[1]], {}
    with open(sys.argv[2], newline="") as file:
        for row in csv.DictReader(file):
            series.setdefault(row["series"], []).append(float(row["value"]))
    detect(next(iter(series.values())))  # imports are not counted
    start = time.process_time()
    found = {name: [int(index) for index in detect(values)] for name, values in series.items()}
    print(json.dumps({"found": found, "seconds": time.process_time() - start}))


if __name__ == "__main__":
    main()
