"""The site in Chromium, from a file and offline. The `page` fixture fails a test on any console error."""

import json
import os
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from benchlake.incidents.table import read_incidents
from benchlake.incidents.triage import triage_incident
from benchlake.lake import open_store
from benchlake.nights.collection import Failure
from benchlake.plumbing.units import SCALES, format_value
from benchlake.report.site.assets import static
from tests.report.dashboard import (
    IMAGE,
    LONG,
    NIGHTS,
    SCRIPT,
    STEP,
    address_of,
    chart,
    drawn,
    expect,
    go,
)
from tests.report.published import noisy
from tests.support.browser import watched_page
from tests.support.lakes import FIRST_NIGHT


def test_from_the_front_page_to_an_incident_to_its_series(page, site):
    page.goto(site)
    card = page.locator("article").first
    expect(card).to_contain_text(f"13 → {SCRIPT}")
    expect(card).to_contain_text("2024-02-05")
    expect(card.locator("svg")).to_be_visible()
    card.locator("h3 a").click()
    expect(page.locator("#view h1")).to_contain_text(re.compile(f"{re.escape(SCRIPT)}.* 3[01]% slower"))
    expect(page.get_by_text("3 series moved")).to_be_visible()
    page.locator("#view table").get_by_role("link", name="=1+1").click()
    drawn(page, "=1+1")
    assert chart(page, "data.map(trace => trace.y.length).slice(2)") == [NIGHTS, NIGHTS]
    values = chart(page, "data[2].y")
    assert values == pytest.approx([2.0] * STEP + [2.4] * (NIGHTS - STEP), rel=0.02)
    assert chart(page, "calcdata[2][0].x") == FIRST_NIGHT.timestamp() * 1000
    assert chart(page, "layout.shapes.length") == 1
    assert page.locator(".legendtext").all_text_contents() == ["noise band (±2σ)", "level", "bench", IMAGE]
    page.go_back()
    expect(page.get_by_text("3 series moved")).to_be_visible()


def test_the_front_page_needs_no_script(browser, site):
    page = browser.new_page(java_script_enabled=False)
    page.goto(site)
    expect(page.locator("h1")).to_contain_text("1 regression confirmed")
    expect(page.locator("article svg").first).to_be_visible()
    expect(page.locator("#failures")).to_contain_text(f"{SCRIPT} failed on bench: {IMAGE}")
    page.close()


def test_search_filter_and_sort(page, site):
    page.goto(site)
    page.keyboard.press("/")
    drawn(page, "Series")
    names = page.locator("#view tbody a")
    page.keyboard.type("GROSSE")
    expect(names).to_have_text(["größe 測定"] * 2)
    series_id = names.first.get_attribute("href").partition("=")[2]
    for words, count in (("grö", 2), ("default", 0), (series_id[:8], 1), (series_id[4:12], 0)):
        page.get_by_label("Search").fill(words)
        expect(names).to_have_count(count)
    page.get_by_label("Search").fill("")
    page.get_by_label("Any state").select_option("regression")
    page.get_by_role("button", name="Last change").click()
    expect(names).to_have_text([SCRIPT, "=1+1", LONG])
    page.reload()
    expect(names).to_have_text([SCRIPT, "=1+1", LONG])


def test_an_incident_is_found_by_any_of_its_series_and_by_the_start_of_its_id(page, site):
    page.goto(f"{site}#incidents=&q=fusedattention")
    expect(page.locator("#view tbody tr")).to_contain_text(f"with {LONG}")
    link = page.locator("#view tbody a").first.get_attribute("href")
    page.get_by_label("Search").fill("steady")
    expect(page.locator("#view tbody tr")).to_have_count(0)
    go(page, link[:-6])
    expect(page.get_by_text("3 series moved")).to_be_visible()
    go(page, "incident=zz")
    expect(page.locator("#view")).to_contain_text("No incident's id starts with “zz”")


def test_values_are_written_as_python_writes_them(page, site):
    values = [
        0,
        -1.5,
        1e-15,
        2.5e-7,
        0.00012345,
        0.99999,
        1,
        999.96,
        1023,
        9999.6,
        12345.678,
        24.6e9,
        3e15,
        1e300,
    ]
    cases = [(value, unit) for value in values for unit in (*SCALES, "tokens/s", "widgets", "", None)]
    page.goto(site)
    script = f"cases => {{ {static('core.js')}; return cases.map(pair => formatValue(...pair)) }}"
    assert page.evaluate(script, cases) == [format_value(*case) for case in cases]


def test_comparisons_show_intervals_and_samples(page, site):
    page.goto(f"{site}#compare")
    page.get_by_label("Show", exact=True).select_option(label="bench")
    row = page.locator("#view tbody tr", has_text="steady")
    expect(page.get_by_label("Show", exact=True).locator(":checked")).to_have_text("bench")
    expect(row).to_contain_text("unchanged")
    marks = [path.get_attribute("d").count("M") for path in row.locator("svg[role=img] path").all()]
    assert marks == [6, 6]


def test_pipelines_and_models(page, site):
    page.goto(f"{site}#pipelines")
    expect(page.locator("#view .stages li", has_text="slow stage")).to_contain_text(SCRIPT)
    page.get_by_role("navigation").get_by_text("Models").click()
    expect(page.locator("#view tbody tr").first).to_contain_text("weights")


def test_an_archived_summary_leads_back_to_its_incident(page, site):
    page.goto(site)
    page.get_by_role("link", name="Nights").click()
    page.locator("tbody a").first.click()
    page.get_by_role("link", name="Incident").first.click()
    expect(page.get_by_text("3 series moved")).to_be_visible()


def test_an_address_that_is_gone_says_so(page, site):
    page.goto(site)
    for view in ("series=0", "io=0", "scorecard=0"):
        go(page, view)
        drawn(page, "Not available")


def test_staleness_goes_by_the_viewers_clock(page, lake):
    lake.steady({"sort": 1.0}, 2)
    for hours, stale in ((30, False), (24 * 5, True)):
        page.clock.set_fixed_time(FIRST_NIGHT + timedelta(days=1, hours=hours))
        page.goto(address_of(lake))
        expect(page.locator("#stale")).to_be_visible(visible=stale)
    expect(page.locator("#stale")).to_contain_text("5 days old")


def test_a_source_that_fails_on_one_of_two_machines_stays_until_it_works_there(page, lake):
    def night(number, machine):
        lake.night(noisy({"sort": 1.0}, number), machine=machine)

    night(0, "node-1")
    night(0.01, "node-2")
    lake.night(failures=[Failure("test", "failed", "status 1")], machine="node-1")
    night(1, "node-2")
    page.goto(address_of(lake))
    expect(page.locator(".sign")).to_have_class("sign bad")
    page.get_by_role("link", name="1 failure", exact=True).click()
    expect(page.locator("#failures li")).to_have_text(["test failed on node-1: status 1"])
    night(1.01, "node-1")
    page.reload()
    expect(page.locator("#failures, .sign.bad")).to_have_count(0)


def test_each_tile_leads_to_as_many_as_it_counts(page, lake):
    """The acknowledged step is the larger, and the other one is on two machines."""
    for machine, offset in (("node-1", 0), ("node-2", 0.01)):
        levels = ({"sort": 1 + 2 * (n >= 10), "parse": 1 + 0.5 * (n >= 20), "hash": 1} for n in range(26))
        nights = (
            replace(noisy(one, n), started_at=FIRST_NIGHT + timedelta(n + offset))
            for n, one in enumerate(levels)
        )
        lake.night(*nights, machine=machine)
    triage_incident(lake.store, lake.config, read_incidents(lake.store)[0]["incident_id"], "acknowledge")
    lake.publish()
    page.goto(address_of(lake))
    expect(page.locator(".tile")).to_have_text(["1 regression", "1 other open incident", "6 series"])
    for label, benchmark in (("1 regression", "parse"), ("1 other open incident", "sort")):
        section = page.get_by_role("link", name=label, exact=True).get_attribute("href")
        expect(page.locator(f"{section} :is(h3, tbody tr)")).to_have_text([re.compile(benchmark)])
    expect(page.locator("h1")).to_contain_text("parse")
    expect(page.locator("#known")).to_contain_text(re.compile(r"Acknowledged by \S+ on \d{4}-"))
    expect(page.locator("article").first).to_contain_text(re.compile(r"parse time \d+% slower \(node-[12]\)"))
    go(page, "incident=")
    drawn(page, "Which incident?")
    expect(page.locator("#view tbody a")).to_have_count(2)


@pytest.mark.slow
def test_a_site_is_served_from_a_bucket(browser, lake, bucket):
    lake.config = lake.config.model_copy(update={"site": f"{bucket}/site"})
    lake.night(*(noisy({"größe": 1 + (night >= 12)}, night) for night in range(18)))
    path = f"{bucket.removeprefix('s3://')}/site"
    public = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": "s3:GetObject",
        "Resource": f"arn:aws:s3:::{path}/*",
    }
    policy = json.dumps({"Version": "2012-10-17", "Statement": [public]})
    open_store(bucket).filesystem.call_s3("put_bucket_policy", Bucket=path.partition("/")[0], Policy=policy)
    endpoint = os.environ["AWS_ENDPOINT_URL"]
    with watched_page(browser, endpoint) as page:
        page.goto(f"{endpoint}/{path}/index.html")
        page.locator("figcaption a").click()
        drawn(page, "größe")
        assert chart(page, "data.at(-1).y") == pytest.approx([1] * 12 + [2] * 6, rel=0.02)
        page.get_by_role("link", name="Nights").click()
        page.locator("tbody a").first.click()
        expect(page.locator("main")).to_contain_text("größe")
