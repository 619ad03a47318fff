"""A site with something in every view, and ways to move about in it."""

import json
import struct

import pytest

from benchlake.collect.complete import Collector
from benchlake.collect.ingest import collect_paths
from benchlake.collect.models import stage_models
from benchlake.collect.plan import plan_collection
from benchlake.compare.pins import pin
from benchlake.config import load_config
from benchlake.config.sources import Source
from benchlake.nights.collection import Failure
from benchlake.tables.runs import Track
from tests.conftest import ROOT
from tests.report.published import Published, noisy, text
from tests.support.lakes import result

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
expect.set_options(timeout=20_000)

SCRIPT = "<script>alert(1)</script>"
IMAGE = '<img src=x onerror=alert(2)> %{x} <a href="//x">'
LONG = "BM_FusedAttentionBackward_" + "bfloat16_causal_" * 6 + "Split<Layout::RowMajor>/4096/128"
LEVELS = {SCRIPT: 1e-3, "=1+1": 2e-3, "größe 測定": 3e-3, "steady": 4e-3, LONG: 5e-3}
NIGHTS, STEP, PINNED = 45, 35, 20
STAGES = {
    "pipeline": ["train"] * 2,
    "stage": ["read", SCRIPT],
    "position": [0, 1],
    "inputs": [[], ["read"]],
    "parallel": [1, 1],
    "background": [False, False],
    "count": [10, 10],
    "own_mean": [1e-3, 9e-3],
    "share": [0.1, 0.9],
}


def write_model(file, weights):
    tensors = {
        f"w{at}": {"dtype": "F32", "shape": [1], "data_offsets": [4 * at, 4 * at + 4]}
        for at in range(len(weights))
    }
    header = json.dumps(tensors).encode()
    file.write_bytes(struct.pack(f"<Q{len(header)}s{len(weights)}f", len(header), header, *weights))
    return file


def collect_models(lake, *files):
    plan = plan_collection(lake.config, ["unused"])
    collector = Collector(lake.store, plan)
    source = Source(models=list(map(str, files)), suite="models", machine="bench", branch="main")
    collector.complete([stage_models(lake.store, plan, source)])
    return collector.close()


def build_site(folder):
    """Three benchmarks step by 30, 20 and 10% on one of two machines, over a month's end and after a pin."""
    (folder / "benchlake.toml").write_text('[pages]\ncommit_url = "https://example.com/{commit}"\n')
    lake = Published(folder, load_config(str(folder / "benchlake.toml")))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        lake.publish(collect_models(lake, write_model(folder / "net.safetensors", [1.0])))
        changed = collect_models(lake, write_model(folder / "net.safetensors", [2.0]))
        assert "1 model changed" in text(lake.publish(changed))
    labels = {"suite": "storage", "machine": "bench", "branch": "main"}
    collect_paths(lake.config, [ROOT / "examples/dlio"], labels)
    lake.collect(result({"load": 1.0}, NIGHTS - 1, tables={"latencies": STAGES}), suite="loader")
    lake.collect(
        *(noisy({name: 2 * level for name, level in LEVELS.items()}, n) for n in range(NIGHTS)), machine=IMAGE
    )
    slower = LEVELS | {SCRIPT: 1.3e-3, "=1+1": 2.4e-3, LONG: 5.5e-3}
    nights = [
        noisy(LEVELS if n < STEP else slower, n, environment={"cc": "13" if n < STEP else SCRIPT})
        for n in range(NIGHTS)
    ]
    night = lake.collect(*nights, failures=[Failure(SCRIPT, "failed", IMAGE)])
    pin(lake.store, lake.tracks()[Track("default", "default", "bench", "main")][PINNED], SCRIPT)
    lake.publish(night)
    return address_of(lake)


def address_of(lake):
    return (lake.site / "index.html").as_uri()


def go(page, fragment):
    """Within the site, as a link would."""
    change = "to => new Promise(done => { addEventListener('hashchange', done); location.hash = to })"
    page.evaluate(change, fragment)
    expect(page.locator("#view")).to_have_attribute("aria-busy", "false")


def drawn(page, heading):
    expect(page.locator("#view h1")).to_have_text(heading)
    expect(page.locator("#view")).to_have_attribute("aria-busy", "false")


def open_series(page, site):
    page.goto(site)
    page.locator("figcaption a").first.click()
    drawn(page, SCRIPT)


def chart(page, expression):
    return page.evaluate(f"document.querySelector('.chart').{expression}")
