import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from mocobench.reporting.comparisons import all_comparisons
from mocobench.reporting.page import render_page
from mocobench.reporting.run import Run
from mocobench.reporting.tables import table_1


@pytest.fixture
def page():
    """Fails the test if the page throws, or asks for anything that is not inside it."""
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_context(offline=True).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.endswith("report.html") or faults.append(r.url))
        yield page
        browser.close()
    assert not faults


def test_the_case_browser_flips_and_finds_the_worst_case(page, smoke):
    page.goto((smoke / "report.html").as_uri())
    page.select_option("#case", "heavy, test-0000")
    page.get_by_role("button", name="AF", exact=True).click()
    page.click("#worst")
    scores = pd.read_csv(smoke / "scores.csv").query("scenario == 'heavy' and method == 'af'")
    worst = scores.loc[scores["psnr"].idxmin()]
    expect(page.locator("#case")).to_have_value(f"heavy, {worst['case']}")
    expect(page.locator("#caption")).to_contain_text(f"PSNR (dB) {worst['psnr']:.2f}")
    expect(page.locator("#lines .corrupted")).to_have_count(int(worst["corrupted_lines"]))
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")

    corrected = page.get_attribute("#image", "src")
    page.keyboard.press("r")
    assert page.get_attribute("#image", "src") != corrected
    page.keyboard.press("r")
    assert page.get_attribute("#image", "src") == corrected


def test_one_comparison_shows_at_a_time_and_a_phone_does_not_scroll_sideways(page, smoke):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((smoke / "report.html").as_uri())
    page.select_option("#comparison", index=1)
    expect(page.locator(".pairs:visible")).to_have_count(1)
    expect(page.locator(".pairs").nth(1).locator("tbody tr:visible")).to_have_count(7 * 6 // 2)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_title_stays_text(page, smoke, tmp_path):
    title = "</script><img src=x onerror=boom()> & co"
    run = Run(smoke)
    run.methods["af"] = run.methods["af"].model_copy(update={"title": title})
    comparisons = all_comparisons(run)
    (tmp_path / "report.html").write_text(
        render_page(run, [table_1(run, comparisons)], comparisons, {})
    )
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#table").get_by_role("cell", name=title)).to_have_count(2)
    expect(page.get_by_role("button", name=title)).to_have_count(1)
