import pytest

from tests.support.browser import open_page

MARKUP = "</script><img src=x onerror=alert(1)>{{ 7*7 }}"


def report(lab):
    lab.harness("report", "--output", lab.outside / "report.html")
    return lab.outside / "report.html"


def test_the_graph_responds_to_a_click_and_text_stays_text(lab):
    lab.set_policy(total_cost_usd=20)
    lab.push({"HYPOTHESES.md": f"## H1 — {MARKUP}\n**Status:** OPEN\n## H2 — Unrelated\n"})
    for value in ("-1e308", "1e308"):
        gate = f"""echo '{{"{MARKUP}": {value}}}' > "$HARNESS_METRICS_PATH" """
        spend = """echo '{"cost_usd": 1.5}' >> "$HARNESS_USAGE_PATH" """
        lab.harness("publish", MARKUP, "--command", spend, "--gate", gate, "--hypothesis", "H1")
    lab.run_worker()
    lab.harness("accept", "TASK-001", "--verdict", "H1=SUPPORTED")

    with open_page(report(lab)) as page:
        page.click('#graph [data-id="H1"]')

        assert MARKUP in page.inner_text("#detail") and MARKUP in page.inner_text("#timeline")
        lit = page.eval_on_selector_all("#graph g:not(.dim)", "all => all.map(g => g.dataset.id)")
        assert sorted(lit) == ["E1", "H1", "TASK-001"]
        assert page.locator("img").count() == 0
        assert page.locator("#metrics circle").count() == 2
        assert "$3.00" in page.inner_text("header") and "budget of $20" in page.inner_text("header")


@pytest.mark.parametrize("size", [0, 500])
def test_an_empty_and_a_large_project_both_draw(lab, size):
    lab.push({"HYPOTHESES.md": "".join(f"## H{n} — Claim\n" for n in range(1, size + 1))})

    with open_page(report(lab)) as page:
        page.fill("#find", "h7")

        assert page.locator("#graph g").count() == min(size, 1)
        assert page.inner_text("#detail").startswith("H7" if size else "")
