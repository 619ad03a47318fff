"""The readers of ML tools: names, parameters, values in base units, and directions."""

import pytest

from tests.readers.reading import (
    BANDWIDTH,
    FLOPS,
    LOWER,
    RATE,
    SIZE,
    TIME,
    UNKNOWN,
    fixture,
    results_in,
    series,
    text_of,
)

SHARE = ("%", "lower")
# Each file's format and number of series, then some series: benchmark, metric, parameters, values, meaning.
OWN = {
    "vllm-serve.json": ("vllm", 5, [
        ("acme/tiny-1b", "failed_requests", "input_len=~128 num_prompts=10 request_rate=4 tp=2", [10], SHARE),
        ("acme/tiny-1b", "p99.9_ttft", "input_len=~128 num_prompts=10 request_rate=4 tp=2", [0.2], TIME),
        ("acme/tiny-1b", "output_throughput", "input_len=~128 num_prompts=10 request_rate=4 tp=2",
         [320.5], RATE),
    ]),
    "vllm-latency.json": ("vllm", 2, [("vllm-latency", "latencies", "", [1.25, 1.75], TIME)]),
    "vllm-throughput.json": ("vllm", 3, [
        ("vllm-throughput", "tokens_per_second", "len=~256 num_requests=8", [500], RATE),
    ]),
    "serving.txt": ("serving-console", 4, [
        ("serving", "mean_ttft", "request_rate=4", [0.15], TIME),
        ("serving", "failed_requests", "request_rate=4", [10], SHARE),
    ]),
    "sglang.jsonl": ("sglang", 10, [
        ("random", "median_itl",
         "backend=sglang max_concurrency=8 model=tiny random_input_len=128 request_rate=inf tp_size=2",
         [0.0125], TIME),
        ("sglang", "prefill_latency", "batch_size=4 input_len=64 output_len=8 run_name=default",
         [0.25], TIME),
        ("sglang", "total_throughput", "backend=engine successful_requests=8", [750], RATE),
    ]),
    "aiperf.json": ("aiperf", 4, [
        ("acme/tiny-1b", "request_latency p99", "concurrency=16 endpoint=chat input_tokens=550", [1.5], TIME),
    ]),
    "genai-perf.json": ("aiperf", 4, [
        ("tiny", "output_token_throughput_per_user avg", "concurrency=4 input_tokens=550", [40], RATE),
    ]),
    "genai-perf.csv": ("aiperf-csv", 8, [
        ("genai-perf", "request_latency avg", "output_len=~128", [1.2005], TIME),
        ("genai-perf", "request_throughput avg", "output_len=~128", [8.5], RATE),
    ]),
    "aiperf-requests.jsonl": ("aiperf-requests", 3, [
        ("aiperf-requests", "logged_requests", "", [3], (None, "higher")),
        ("aiperf-requests", "failed_requests", "", [100 / 3], SHARE),
        ("aiperf-requests", "time_to_first_token", "", [0.02, 0.03], TIME),
    ]),
    "llama-bench.csv": ("llama-bench-csv", 8, [
        ("tg4", "time",
         "backends=BLAS flash_attn=1 model_filename=tiny.gguf model_type=llama ?B all F32 n_threads=1",
         [142297e-9], TIME),
    ]),
    "llama-bench.md": ("llama-bench-markdown", 4, [
        ("pp16", "avg_ts", "backends=BLAS flash_attn=0 model_type=llama ?B all F32 n_threads=1 size=0.28 MiB",
         [20897.78], RATE),
    ]),
    "trtexec.txt": ("trtexec", 5, [
        ("tiny", "GPU Compute Time p99.9", "precision=FP32+FP16 shapes=ids=8x128 mask=8x128 streams=2",
         [0.0035], TIME),
    ]),
    "optimum.json": ("optimum-benchmark", 5, [
        ("tiny decode", "max_ram", "backend=pytorch batch_size=2 device=cuda model=acme/tiny-1b",
         [512.5e6], SIZE),
    ]),
    "nvbench.json": ("nvbench", 3, [
        ("copy", "nv/cold/bw/global/utilization", "Device=0 N=64 Share=0.1", [25], ("%", "higher")),
    ]),
    "triton.csv": ("triton", 4, [("triton", "Triton (fp16)", "M=1024 N=256", [96.125e12], FLOPS)]),
    "triton.txt": ("triton", 4, [("softmax", "Torch JIT", "N=256", [690.5e9], BANDWIDTH)]),
    "torch-compare.txt": ("torch-benchmark-console", 7, [
        ("square: [8, 8]", "time", "description=mm num_threads=1", [4.5e-6], TIME),
        ("square: [8, 8]", "time", "description=add num_threads=2", [1.9e-6], TIME),
    ]),
    "torch-printed.txt": ("torch-benchmark-console", 2, [
        ("square: [8, 8]", "time", "description=mm num_threads=1", [4.53e-6], TIME),
        ("1+1", "time", "num_threads=1", [132.2e-9], TIME),
    ]),
    "torch-trace.json": ("torch-profiler", 4, [
        ("ProfilerStep", "total duration", "category=user_annotation", [170e-6], TIME),
        ("ProfilerStep", "duration", "category=user_annotation", [90e-6, 80e-6], TIME),
    ]),
    "pytorch-database.json": ("pytorch-database", 5, [
        ("tiny", "load_time(ms)", "benchmark=suite device=cuda dtype=int8", [0.02, 0.03], TIME),
        ("tiny", "token_per_sec", "benchmark=suite device=cuda dtype=int8", [95.5], RATE),
        ("tiny", "compression_ratio", "benchmark=suite device=cuda dtype=int8", [0.75], UNKNOWN),
        ("tiny", "median_ttft_ms", "benchmark=vLLM benchmark request_rate=4", [0.15], TIME),
    ]),
    "nccl.txt": ("nccl-tests", 9, [
        ("all_reduce_perf", "time", "nodes=2 placement=in-place ranks=2 redop=sum size=1024 type=float",
         [260e-6], TIME),
        ("all_reduce_perf", "Avg bus bandwidth", "nodes=2 ranks=2", [1.18e9], BANDWIDTH),
    ]),
    "perf-stat.txt": ("perf-stat", 5, [("true", "time elapsed", "", [0.003128], TIME)]),
    "perf-stat.csv": ("perf-stat", 4, [("perf-stat", "task-clock", "", [0.00106], TIME)]),
    "perf-stat.jsonl": ("perf-stat", 4, [("perf-stat", "page-faults", "", [49], LOWER)]),
    "lnt.json": ("lnt", 2, [("sort", "execution_time", "", [0.5, 0.75], TIME)]),
    "lit.json": ("lit", 4, [
        ("suite :: micro.test:BM_Add", "exec_time", "", [12.5], LOWER),
        ("suite :: plain.ll", "elapsed", "", [0.25], TIME),
    ]),
}  # fmt: skip


@pytest.mark.parametrize("name", OWN)
def test_each_tool(name):
    format, count, expected = OWN[name]
    results = fixture(name)
    found = {one[:3]: one[3:] for one in series(results)}
    assert ({result.format for result in results}, len(found)) == ({format}, count)
    for *key, numbers, meaning in expected:
        assert found[tuple(key)] == (pytest.approx(numbers), meaning)


@pytest.mark.parametrize(
    "names",
    [
        ("llama-bench.json", "llama-bench.jsonl", "llama-bench.csv"),
        ("torch-benchmark.json", "torch-compare.txt"),
        ("nccl.json", "nccl.txt"),
        ("lnt.json", "lnt-1.json"),
    ],
)
def test_the_outputs_of_one_tool_give_the_same_series(names):
    first, *others = ({one[:3] + one[4:] for one in series(fixture(name))} for name in names)
    assert first and all(other == first for other in others)


def test_an_empty_cell_of_llama_bench_is_no_setting():
    emptied = results_in(text_of("llama-bench.csv").replace('"0.00"', '""'))
    assert list(series(emptied)) == list(series(fixture("llama-bench.csv")))
