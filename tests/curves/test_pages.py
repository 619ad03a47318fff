"""The site's curves, in Chromium."""

import pytest

from benchlake import Lake
from benchlake.collect.ingest import collect_paths
from benchlake.compare.pins import pin
from benchlake.config import load_config
from benchlake.incidents.table import read_incidents
from benchlake.lake import open_lake
from benchlake.upkeep.derived import update_derived
from tests.report.dashboard import expect, go
from tests.report.published import Published
from tests.support.installs import ROOT
from tests.support.sweeps import CAPACITY, above, budget, kernel, serving

CHARTS = """() => [...document.querySelectorAll(".curve .chart")].map(({ data, layout }) => ({
  shaded: (layout.shapes ?? []).map(({ x0, x1 }) => [x0, x1]),
  ...Object.fromEntries(data.map(({ name, y }) => [name, y])),
}))"""


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps")
    limit = budget("*:p99_ttft", 'at_most = "400 ms"', "{max_concurrency = 32}")
    (folder / "benchlake.toml").write_text(CAPACITY + limit)
    lake = Published(folder, load_config(str(folder / "benchlake.toml")))
    lake.collect(*(serving(night, 1.5, machine="older", suite="serving") for night in range(2)))
    lake.collect(*(serving(night, 1.6 if night > 9 else 1, suite="serving") for night in range(11)))
    pin(lake.store, next(sides[0] for track, sides in lake.tracks().items() if track.machine == "bench"))
    lake.night(
        *(kernel(night, above(4096, 1.3 if night > 12 else 1), suite="kernels") for night in range(14))
    )
    return lake


@pytest.mark.slow
@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("width", [390, 1280])
def test_curves_are_drawn_against_what_one_picks(page, sweeps, width, theme):
    def charts():
        expect(page.locator("#view")).to_have_attribute("aria-busy", "false")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page.evaluate(CHARTS)

    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=theme)
    page.goto((sweeps.site / "index.html").as_uri())
    (incident,) = (
        one for one in read_incidents(sweeps.store) if one["suite"] == "kernels" and one["size"] > 0.2
    )
    go(page, f"incident={incident['incident_id']}")
    (chart,) = charts()
    assert chart["shaded"] == [[4352, 7680]] and len(chart["before: 2024-01-13, c0000012"]) == 30
    assert [change > 0.15 for change in chart["difference"]] == [False] * 16 + [True] * 14

    go(page, "curves&q=ttft+bench")
    page.locator("tbody a").first.click()
    expect(page.locator(".curve")).to_have_count(2)
    over_clients, trade_off = charts()
    assert over_clients["budget: 400 ms"] == [0.4] and len(trade_off["best trade-offs"]) == 8
    assert "limit of served: 350 ms" in trade_off and min(over_clients["difference"]) > 0.4
    for label, ratio in (("serving on older", 1.07), ("the pin of 2024-01-01, c0000000", 1.6)):
        page.get_by_label("Compare with").select_option(label=f"Against {label}")
        expect(page.locator(".curve .legendtext").nth(1)).to_have_text(label)
        assert charts()[0]["difference"] == pytest.approx([ratio - 1] * 8, abs=0.15)


def test_a_comparison_shows_its_curves_and_a_history_its_budget(page, sweeps):
    page.goto((sweeps.site / "index.html").as_uri())
    expect(page.locator("#budgets")).to_contain_text("over its budget of 400 ms")
    page.locator("#budgets a").click()
    expect(page.locator(".legendtext").filter(has_text="budget: 400 ms")).to_be_visible()
    go(page, "compare")
    assert {"base", "candidate", "difference"} <= page.evaluate(CHARTS)[0].keys()


def test_a_first_sweep_does_not_say_for_each_point_that_no_request_failed(tmp_path, cli):
    config = load_config()
    collect_paths(config, [ROOT / "examples/serving/base.jsonl"])
    update_derived(open_lake(config.lake), config)
    assert "failed_requests" in set(Lake().table("series")["metric"])
    for text in (cli("report").out, (tmp_path / "site/summary.md").read_text()):
        assert "First results" in text and "p99" in text and "failed" not in text
