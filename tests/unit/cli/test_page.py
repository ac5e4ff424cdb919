"""The report as a page, in a real browser."""

import base64
import socket
from dataclasses import replace
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

from stretto.api.base import Condition
from stretto.api.status import EnsembleStageStatus, MemberCounts, MemberFailure
from stretto.cli import picture
from stretto.cli.page import sampling
from stretto.core.events import Failure
from stretto.core.journal import AttemptRecord, Decision, ForecastRecord, Trace, WorkerRecord
from tests.browser import firefox, prefer
from tests.unit.cli.test_reports import TRACE
from tests.unit.simulator import small

RUNNING = replace(TRACE, finished=None)
HOSTILE = "</script></style></title><img src=x onerror=alert(1)>\"'&amp;<!--\x00\x1b\u202e\ud800"
SPELLED = (
    r"""</script></style></title><img src=x onerror=alert(1)>"'&amp;<!--\x00\x1b\u202e\ud800"""
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("firefox")) as driver:
        driver.set_window_size(1300, 900)
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    def show(trace=TRACE, name="small", running=(), clock=1095, status=None, **spec):
        stage = small.scenario(**spec).stage
        metadata = stage.metadata.model_copy(update={"name": name})
        stage = stage.model_copy(update={"metadata": metadata, "status": status})
        path = tmp_path / "page.html"
        picture.write(path, stage, trace, running=running, clock=clock)
        browser.get(path.as_uri())
        return path

    return show


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
    return browser.execute_script(script, selector)


def point_at(browser, selector):
    node = find(browser, selector)
    browser.execute_async_script(
        """const [node, done] = arguments;
        node.scrollIntoView({block: 'center'});
        requestAnimationFrame(() => requestAnimationFrame(done))""",
        node,
    )
    ActionChains(browser, duration=0).move_to_element(node).perform()


def holding(kind, message):
    time = "2025-01-01T00:00:00Z"
    return Condition(
        type=kind, status="True", reason="Why", message="", last_transition_time=time
    ).model_copy(update={"message": message})


def test_simulate_writes_a_page_that_agrees_with_its_summary(stretto, browser):
    run = stretto("simulate", "-f-", "--picture", "r.html", stdin=small.text(budget=5))
    assert run.code == 0
    assert run.out.endswith("Page: r.html\n")
    assert list(Path().iterdir()) == [Path("r.html")]
    browser.get(Path("r.html").absolute().as_uri())
    assert find(browser, ".verdict").text == f"In time {run.out.splitlines()[0]}"
    total = next(line for line in run.out.splitlines() if line.startswith("total")).split()
    assert texts(browser, "tr:last-child td")[1:4] == [total[1], "24", total[-1]]
    assert f"{total[-1]}\nof a budget of 5.00" in find(browser, ".tiles").text
    assert len(texts(browser, "#timeline rect.succeeded")) == 24
    messages = texts(browser, ".decisions p")
    assert messages
    assert all(message in run.out for message in messages)


@pytest.mark.parametrize(("name", "says"), [("no/r.html", "Cannot write"), ("r.doc", "or .html")])
def test_a_page_that_cannot_be_written_says_why(stretto, name, says):
    run = stretto("simulate", "-f-", "--picture", name, stdin=small.text(members={"count": 1}))
    assert run.code == 1
    assert says in run.err


@pytest.mark.parametrize(
    ("given", "verdict"),
    [
        ({"trace": replace(TRACE, finished=1101)}, "Late"),
        ({"trace": replace(TRACE, deadline=None)}, "Finished"),
        ({"status": EnsembleStageStatus(phase="Failed")}, "Failed"),
        ({"trace": RUNNING}, "On track"),
        ({"trace": RUNNING, "confidence": 0.99}, "At risk"),
        ({"trace": RUNNING, "clock": 1200}, "Past its deadline"),
        ({"trace": RUNNING, "status": EnsembleStageStatus(phase="Suspended")}, "Suspended"),
        ({"trace": replace(RUNNING, deadline=None, forecasts=[])}, "Running"),
        ({"trace": Trace(1000, None, None, [], [], [], [])}, "Not started"),
    ],
)
def test_the_verdict_tells_each_outcome_apart(show, browser, given, verdict):
    show(**given)
    assert texts(browser, ".verdict strong") == [verdict]
    assert texts(browser, "h2") == ["Timeline", "Forecast", "Cost", "Failures", "Decisions"]


def test_a_running_stage_shows_what_runs_and_what_is_expected(show, browser):
    running = [AttemptRecord(7, 0, False, "w-0", "onprem", 1090, 1095, "cancelled")]
    counts = MemberCounts(total=9, waiting=6, running=1, succeeded=2, failed=0)
    status = EnsembleStageStatus(members=counts, conditions=[holding("Stalled", "No image.")])
    show(RUNNING, running=running, status=status, budget=2)
    top = find(browser, "header").text
    for said in ("Stalled", "No image.", "96%", "forecast: 1.20 in all", "1 running, 6 waiting"):
        assert said in top
    point_at(browser, "rect.running")
    assert find(browser, "#tip").text == "Member 7: running\n5s from 1m30s, on w-0"
    point_at(browser, "#forecast .probe")
    assert "Finish: 1m25s; 95% bound: 1m38s" in find(browser, "#tip").text


def test_a_decision_lights_up_its_moment_in_every_chart_and_the_other_way_round(show, browser):
    show(replace(TRACE, decisions=[*TRACE.decisions, Decision(1040, "WorkerLost", "Gone.", True)]))
    point_at(browser, ".decisions li.warning")
    guides = browser.execute_script(
        """return [...document.querySelectorAll('.guide')]
            .filter(line => getComputedStyle(line).visibility == 'visible')
            .map(line => line.getBoundingClientRect()).map(box => box.x + box.width / 2)"""
    )
    lost = find(browser, "rect.lost").rect
    assert guides == pytest.approx([lost["x"] + lost["width"]] * 5, abs=2)
    point_at(browser, "#cost .mark circle")
    assert find(browser, "#tip").text == "10s: Added 1 worker on spot."
    assert texts(browser, "li.lit b") == ["WorkersAdded"]
    find(browser, "li.warning p").click()
    point_at(browser, "h1")
    assert texts(browser, "li.lit b") == ["WorkerLost"]


def test_a_mark_brings_its_decision_into_view(show, browser):
    show(replace(TRACE, decisions=[Decision(1000 + i, "Why", f"No. {i}") for i in range(90)]))
    point_at(browser, "#forecast .mark:nth-child(60) circle")
    item = find(browser, "li.lit")
    assert item.text.endswith("No. 59")
    top = browser.execute_script("return arguments[0].getBoundingClientRect().top", item)
    assert 0 < top < browser.execute_script("return innerHeight")


def test_the_charts_stand_at_the_values_of_their_scales(show, browser):
    show(budget=2)

    def top(selector):
        return find(browser, selector).rect["y"]

    def middle(selector):
        return top(selector) + find(browser, selector).rect["height"] / 2

    area = find(browser, "#cost .solid").rect
    floor = area["y"] + area["height"]
    assert area["height"] / (floor - middle("#cost path.budget")) == pytest.approx(0.75, abs=0.02)
    assert middle("#cost path.billed") == pytest.approx(middle("#cost .solid"), abs=1)
    # The median is 85 s, the bound 98 s, and the deadline 100 s.
    median, deadline = middle("#forecast path.median"), middle("#forecast path.limit")
    share = (median - top("#forecast path.band")) / (median - deadline)
    assert share == pytest.approx(13 / 15, abs=0.02)


def test_spans_are_summed_into_steps_without_loss():
    assert sampling.accrued([(0, 4, 8), (4, 4, 1)], [0, 1, 2, 4]) == [0, 2, 4, 9]
    assert sampling.means([(0, 4, 1), (1, 2, 3)], [0, 2, 4]) == [2.5, 1]
    assert sampling.means([], [0, 2, 4]) == [0, 0]


def test_failures_are_grouped_by_cause_with_those_that_only_the_status_has(show, browser):
    failure = Failure("ExitCode", 3, "no licence")
    attempts = [
        AttemptRecord(member, n, False, "w-0", "onprem", 1010, 1020, "failed", failure, n == 1)
        for member, n in [(4, 0), (4, 1), (6, 0)]
    ]
    reported = [
        MemberFailure(member=4, **failure._asdict()),
        MemberFailure(member=9, reason="StoreError", message="bucket gone"),
    ]
    show(replace(TRACE, attempts=attempts), status=EnsembleStageStatus(failures=reported))
    assert texts(browser, "#failures h3") == [
        "ExitCode 3 3 attempts of 2 members, of which 1 had no retry left",
        "StoreError 1 attempt of 1 member, of which 1 had no retry left",
    ]
    assert texts(browser, "#failures pre") == ["no licence", "bucket gone"]


def story(text):
    failure = Failure(text, 1, text)
    trace = replace(
        TRACE,
        workers=[WorkerRecord(text, text, 1, 1000, 1005, 1090, 1, lost=True)],
        attempts=[AttemptRecord(0, 0, False, text, text, 1007, 1030, "failed", failure)],
        decisions=[Decision(1010, text, text)],
    )
    status = EnsembleStageStatus(phase="Failed", conditions=[holding("Failed", text)])
    return {"trace": trace, "name": text, "status": status}


def test_names_and_messages_stay_text(show, browser):
    tags = "return [...document.querySelectorAll('*')].map(node => node.tagName)"
    show(**story("plain"))
    expected = browser.execute_script(tags)
    show(**story(HOSTILE))
    assert browser.execute_script(tags) == expected
    assert browser.title.startswith(SPELLED)
    for place in ("h1", ".trouble", "td", "pre", ".decisions p"):
        assert find(browser, place).text == SPELLED
    point_at(browser, "#timeline .mark circle")
    assert find(browser, "#tip").text == f"10s: {SPELLED}"
    assert not texts(browser, "img")


def test_the_page_names_no_address_and_its_policy_stops_what_is_slipped_in(show, browser):
    path = show()
    links = (
        "return [...document.querySelectorAll('[href], [src]')].map(n => n.getAttribute('href'))"
    )
    assert {link[:5] for link in browser.execute_script(links) if link[0] != "#"} == {"data:"}
    assert "://" not in path.read_text()
    with socket.create_server(("127.0.0.1", 0)) as server:
        image = f'<img src="http://127.0.0.1:{server.getsockname()[1]}/">'
        slipped = f"{image}<script>document.title = 'ran'</script></body>"
        path.write_text(path.read_text().replace("</body>", slipped))
        browser.refresh()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert browser.title == "small · Stretto"


def test_a_huge_stage_makes_a_small_page_that_hides_nothing_rare(show, browser):
    workers = [WorkerRecord(f"w-{i}", f"p{i % 10}", 1, 0, 10, 1100, 0.5) for i in range(1000)]
    attempts = [
        AttemptRecord(100 * i + n, 0, False, w.name, w.pool, 10 + 10 * n, 20 + 10 * n, "succeeded")
        for i, w in enumerate(workers)
        for n in range(100)
    ]
    attempts[50] = attempts[50]._replace(outcome="failed", failure=Failure("Timeout"))
    decisions = [Decision(i / 10, "WorkerLost", "Gone.", True) for i in range(10_000)]
    decisions[5000] = Decision(500, "PoolUnavailable", "Full.")
    forecasts = [ForecastRecord(i / 10, 1100, 1150, 0.9, 500, 0) for i in range(10_000)]
    path = show(Trace(0, 1200, 1100, workers, attempts, decisions, forecasts))
    assert path.stat().st_size < 1_500_000
    assert len(texts(browser, "#timeline rect.failed")) == 1
    assert "PoolUnavailable" in texts(browser, ".decisions b")
    assert "9,000 of the commonest kinds are left out" in texts(browser, "#decisions .note")[0]
    assert texts(browser, "tr:last-child td")[1:4] == ["1,000", "99,999", "500.00"]
    assert "Workers: 300; ready: 300; busy: 300" in texts(browser, ".pool7 .probe title")[100]


def test_on_a_phone_nothing_sticks_out_and_no_text_shrinks(show, browser, tmp_path):
    show(**story("x" * 253))
    # Firefox has no window this narrow.
    (tmp_path / "phone.html").write_text('<iframe src="page.html" width=340 height=700></iframe>')
    browser.get((tmp_path / "phone.html").as_uri())
    browser.switch_to.frame(0)
    page = "const page = document.documentElement; return [page.scrollWidth, page.clientWidth]"
    needed, there = browser.execute_script(page)
    assert needed == there <= 340
    assert find(browser, ".chart text.below").rect["height"] >= 11


def test_the_page_is_dark_on_request_and_prints(show, browser):
    def brightness(_=None):
        colour = find(browser, "body").value_of_css_property("background-color")
        return int(colour.partition("(")[2].partition(",")[0])

    show()
    prefer(browser, "dark")
    WebDriverWait(browser, 30, 0.05).until(lambda _: brightness() < 40)
    assert base64.b64decode(browser.print_page()).startswith(b"%PDF")
    prefer(browser, "light")
    WebDriverWait(browser, 30, 0.05).until(lambda _: brightness() == 255)
