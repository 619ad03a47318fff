"""Small benchmarks that run as commands, and git repositories that hold them."""

import os
import shutil
import subprocess
import time

import psutil
import pytest

# Prints a Google Benchmark result whose time is the first argument.
REPORT = """#!/bin/sh
printf '{"context": {"num_cpus": 1, "executable": "%s"}, "benchmarks": [{"name": "BM_Work", \
"run_type": "iteration", "iterations": 1, "real_time": %s, "cpu_time": %s, "time_unit": "ns"}]}' "$2" $1 $1
"""

# It spends, and reports, CPU time, which a busy machine hardly disturbs.
SPIN = """
#include <benchmark/benchmark.h>
#include <ctime>

static double CpuSeconds() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

extern const int kMicroseconds;

static void BM_Spin(benchmark::State& state) {
  for (auto _ : state) {
    const double start = CpuSeconds();
    while (CpuSeconds() < start + kMicroseconds * 1e-6) {
    }
    state.SetIterationTime(CpuSeconds() - start);
  }
}
BENCHMARK(BM_Spin)->UseManualTime()->Iterations(10);
BENCHMARK_MAIN();
"""


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def compile_spin(folder):
    """The object file of the Google Benchmark above; skips the test where it cannot be built."""
    if not shutil.which("g++"):
        pytest.skip("g++ is missing")
    header = subprocess.run(
        ["g++", "-E", "-xc++", "-"], input=b"#include <benchmark/benchmark.h>", capture_output=True
    )
    if header.returncode:
        pytest.skip("Google Benchmark is missing (Debian: libbenchmark-dev)")
    (folder / "spin.cc").write_text(SPIN)
    subprocess.run(["g++", "-c", "spin.cc"], cwd=folder, check=True)
    return folder / "spin.o"


def work_source(microseconds):
    return f"extern const int kMicroseconds = {microseconds};\n"


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Repo:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        variables = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=variables, text=True).strip()

    def commit(self, subject, **files):
        for name, text in files.items():
            script(self.folder / name, str(text))
        self.git("add", ".")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")
