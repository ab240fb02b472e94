import http.server
import threading
import time

import numpy as np
import pytest
from browser import browser, page  # noqa: F401
from sklearn.metrics import roc_auc_score

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
expect.set_options(timeout=30_000)

# ruff: noqa: F811

TOKEN = "0123456789abcdef-secret"


def shown_counts(page):
    cells = page.locator("#matrix td span").all_inner_texts()
    return [int(text.replace(",", "")) for text in cells]


def recount(week, threshold):
    y, s = week.y[week.labelled], week.s[week.labelled]
    return np.bincount(2 * y + (s >= threshold), minlength=4).tolist()


def expect_auc(page, week, rows, sign=1):
    auc = roc_auc_score(week.y[rows & week.labelled], sign * week.s[rows & week.labelled])
    expect(page.locator("#roc_auc .big")).to_have_text(f"{auc:.3f}")


def test_every_panel(page, filled, week):
    page.goto(filled.url)
    expect_auc(page, week, week.labelled)
    expect(page.locator("#alerts")).to_contain_text("1 alert firing")
    expect(page.locator("#slices tbody tr").first).to_contain_text(week.odd)
    expect(page.locator("#coverage")).to_contain_text(f"{week.labelled.mean():.1%} labelled")
    expect(page.locator("#histogram .bar")).to_have_count(20)
    expect(page.locator("#histogram .then")).to_have_count(1)
    expect(page.locator("#metrics .band")).to_have_count(4)

    chart = page.locator("#roc_auc svg")
    chart.hover(position={"x": 38, "y": 50})
    expect_auc(page, week, week.t < week.first + 3 * 3600)
    assert all(url.startswith(f"{filled.url}/") for url in page.requests)
    assert page.problems == []


def test_tags_and_labels_stay_text(page, filled, week):
    page.goto(filled.url)
    expect(page.locator("#matrix")).to_contain_text("Truly <b>bad</b>")
    expect(page.locator("#alerts")).to_contain_text(week.odd)
    expect(page.locator("#where")).to_contain_text(week.odd)
    assert page.locator("main img, #alerts img, #matrix b").count() == 0
    page.goto(f"{filled.url}/?model=<img src=x>")
    expect(page.locator("#error")).to_contain_text("'<img src=x>'")
    assert page.locator("#error img").count() == 0
    page.click("#reset")
    expect(page.locator("#main")).to_be_visible()


def test_the_slider(page, filled, week):
    page.goto(filled.url)
    expect(page.locator("#cut")).to_have_text("0.5")
    assert shown_counts(page) == recount(week, 0.5)
    box, seen = page.locator("#slider").bounding_box(), set()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    for share in 0, 0.3, 1, 0.8:
        page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        assert shown_counts(page) == recount(week, float(page.inner_text("#cut")))
        seen.add(page.get_attribute("#roc .dot", "cy"))
    page.mouse.up()
    assert len(seen) == 4

    dragged = float(page.inner_text("#cut"))
    page.keyboard.press("ArrowLeft")
    chosen = float(page.inner_text("#cut"))
    assert chosen < dragged
    with page.expect_response("**/dashboard.json*") as refresh:
        pass
    refresh.value.finished()
    page.wait_for_timeout(100)
    assert shown_counts(page) == recount(week, chosen)
    page.click("#own")
    assert shown_counts(page) == recount(week, 0.5)
    assert page.problems == []


def test_the_filters(page, filled, week):
    page.goto(filled.url)
    page.click("#alerts button")
    expect_auc(page, week, week.shop == week.odd)
    page.select_option("#last", "1d")
    lately = (week.shop == week.odd) & (week.t >= week.first + 6 * 86_400)
    expect_auc(page, week, lately)
    page.select_option("#model", "v2")
    page.reload()
    expect_auc(page, week, lately & (np.arange(len(lately)) % 2 == 0), sign=-1)
    page.go_back()
    expect_auc(page, week, lately)
    assert page.problems == []


@pytest.mark.parametrize("width", [320, 700, 1050])
def test_nothing_spills_sideways(page, filled, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(filled.url)
    expect(page.locator("#slices table")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_from_locked_to_empty_to_live_to_down_and_back(page, start):
    server = start("serve", "m.db", token=TOKEN)
    page.goto(server.url)
    expect(page.locator("#login")).to_be_visible()
    expect(page.locator("#wrong")).to_be_hidden()
    for token, then in ("wrong", "#wrong"), (TOKEN, "#empty"):
        page.fill("#token", token)
        page.keyboard.press("Enter")
        expect(page.locator(then)).to_be_visible()
    assert page.context.cookies() == []
    assert not any(TOKEN in url for url in page.requests)

    rows = [{"id": i, "y_pred": s} for i, s in enumerate([-np.inf, 3, np.inf])]
    server.json("/v1/predictions", rows)
    expect(page.locator("#no-points")).to_be_visible()
    server.ask("/v1/dropped/a?total=7", method="PUT")
    expect(page.locator("#counts .warn")).to_have_text(["Dropped7", "Stray scores3"])
    expect(page.locator("#problems")).to_contain_text("Events are being lost")
    server.json("/v1/labels", [{"id": 1, "y_true": 1}])
    server.kill()
    expect(page.locator("#error")).to_contain_text("Cannot reach the server")
    expect(page.locator("#main")).to_be_visible()
    server.start()
    expect(page.locator("#roc")).to_contain_text("needs both labels")
    expect(page.locator("#error")).to_be_hidden()
    assert [problem for problem in page.problems if "Failed to load" not in problem] == []


def test_results_held_back_by_a_default_label_are_shown(page, start):
    server = start("serve", "m.db", "--default-label", 0, "--label-wait", "60d")
    days = [{"id": d, "y_pred": 0.9, "t": time.time() - (d + 0.01) * 86_400} for d in range(80)]
    server.json("/v1/predictions", days[::-1])
    page.goto(server.url)
    expect(page.locator("#problems")).to_contain_text("held back until their labels are sent")
    server.json("/v1/labels", [{"id": 60, "y_true": 0}])
    expect(page.locator("#scope")).to_contain_text("provisional")
    expect(page.locator("#problems")).to_be_hidden()
    assert server.json("/v1/summary")["provisional"]
    expect(page.locator("#scope")).to_contain_text("still waiting for labels")
    assert shown_counts(page) == [0, server.json("/v1/summary")["n"], 0, 0] != [0] * 4
    assert page.problems == []


def test_a_rule_that_cannot_judge_is_no_all_clear(page, start):
    server = start("serve", "m.db", "--alert", "drift reference=2020-01-01..2020-02-01")
    server.json("/v1/predictions", [{"id": 1, "y_pred": 0.5, "model": "<i>v2</i>"}])
    page.goto(server.url)
    expect(page.locator("#problems")).to_contain_text("cannot judge model '<i>v2</i>'")
    expect(page.locator("#alerts")).to_contain_text("this is no all-clear")
    assert page.locator("#alerts .good, #problems i").count() == 0
    assert [a["state"] for a in server.json("/v1/alerts?start=2020-01-01")] == ["unable"]


def test_a_page_from_another_origin_can_neither_read_nor_write(page, filled, tmp_path):
    class Site(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=tmp_path)

    before = filled.json("/v1/status")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}")
        site.shutdown()
    outcomes = page.evaluate(
        """(url) => {
          const post = { method: "POST", body: '[{"id": "new", "y_pred": 0.5}]' };
          const headers = { "Content-Type": "application/json" };
          return Promise.allSettled([
            fetch(`${url}/v1/status`),
            fetch(`${url}/v1/predictions`, { ...post, mode: "no-cors" }),
            fetch(`${url}/v1/predictions`, { ...post, headers }),
          ]).then((all) => all.map((one) => one.status));
        }""",
        filled.url,
    )
    assert outcomes == ["rejected"] * 3
    assert filled.json("/v1/status") == before


def test_many_classes_have_no_threshold_or_auc(page, start):
    server = start("serve", "m.db", "--learn-classes", "--slice-by", "k")
    said, true = ["cat", "cat", "<b>dog</b>", "cat"], ["cat", "cat", "<b>dog</b>", "<b>dog</b>"]
    rows = [
        {"id": k, "y_pred": said[k % 4], "confidence": 0.8, "tags": {"k": k % 3}} for k in range(41)
    ]
    server.json("/v1/predictions", rows)
    labels = [{"id": k, "y_true": true[k % 4]} for k in range(40)]
    server.json("/v1/labels", [*labels, {"id": 40, "y_true": {"unknown": True}}])
    page.goto(server.url)
    expect(page.locator("#accuracy .big")).to_have_text("0.750")
    expect(page.locator("#f1 h2")).to_have_text("Macro F1")
    expect(page.locator("#per-class tbody tr").first).to_contain_text("<b>dog</b>")
    expect(page.locator("#slices tbody tr")).to_have_count(3)
    expect(page.locator("#scope")).to_contain_text("1 with an unknown outcome")
    text = page.locator("#main").inner_text()
    assert not [
        word for word in ("AUC", "Threshold", "Flagged", "undefined", "NaN") if word in text
    ]
    assert page.problems == []
