"""The static site, as files and in a browser."""

import os
import re
from html.parser import HTMLParser
from urllib.parse import urldefrag

import pytest
from answers import add
from browser import Browser
from evaluations import add_baseline, add_campaign, sample
from importing import write_files
from runner_support import KERNEL, MEAN, QUICK
from timings import MAMBA, write_baseline

MARKUP = """</pre></title><img class=planted src=x>"'&amp;{{site}}"""
LINK = "https://example.org/notes?a=1&b=2"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.links, self.ids, self.classes = [], set(), set()
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.links += [attributes[name] for name in ("href", "src") if name in attributes]
        self.ids.add(attributes.get("id"))
        self.classes.update(attributes.get("class", "").split())


def check_links(site):
    """Every link leads somewhere, and every file is led to. Returns the links to other sites."""
    pages = {path: Page(path) for path in site.rglob("*.html")}
    reached, outside = set(), set()
    for path, page in pages.items():
        assert "planted" not in page.classes, path
        for link in set(page.links):
            if "://" in link:
                outside.add(link)
                continue
            name, anchor = urldefrag(link)
            assert link, path
            assert not name.startswith("/"), (path, link)
            target = (path.parent / name).resolve() if name else path
            assert target.is_file(), (path, link)
            assert not anchor or anchor in pages[target].ids, (path, link)
            if target != path:
                reached.add(target)
    assert reached == {path for path in site.rglob("[!.]*") if path.is_file()}
    return outside


def write_report(kerneldb, *flags):
    kerneldb("report", "site", "--as-of", "2027-06-01", *flags)
    return (kerneldb.folder / "site").resolve()


def one_page(site, pattern):
    (path,) = site.glob(pattern)
    return path


@pytest.fixture(scope="module")
def shared_browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def browser(shared_browser):
    shared_browser.problems.clear()
    yield shared_browser
    assert shared_browser.problems == []


@pytest.fixture
def small(kerneldb, root):
    kerneldb("import", root / "examples/demo/timings", "--observed-at", "2026-03-05")
    return kerneldb


def test_the_published_runs(published, browser):
    site = write_report(published)
    assert check_links(site) == set()
    run_id = published.json("show", f"H100_Modal/torch/level3/{MAMBA}")["run_id"]

    browser.open(site / "index.html")
    assert "Mamba2" not in browser.text("#results")
    browser.press("/")
    browser.type("Mamba2")
    assert browser.text("output") == "8 standing runs of 2 operations"
    for _ in range(20):
        browser.press("Tab")
        if "5.94 ms" in browser.text(":focus"):
            break
    browser.load(lambda: browser.press("Enter"))
    assert browser.evaluate("location.href") == (site / f"runs/{run_id}.html").as_uri()
    assert browser.text(".value") == "5.94 ms"
    assert "Rank 2 in its comparison group" in browser.text(".summary")
    assert "Not re-observed recently." in browser.text(".summary")

    browser.open(site / "index.html", script=False)
    assert "Mamba2ReturnFinalState" in browser.text("#results")
    assert "1,000 ranked runs were not re-observed" in browser.text("#stale")


def test_a_run_page_has_all_that_show_gives(small, browser):
    small("config", "base-url", "https://example.org/bench")
    run_id = small.json("list")[0]["run_id"]
    site = write_report(small)
    permalink = small.json("cite", run_id)[0]["permalink"]
    browser.open(site / permalink.removeprefix("https://example.org/bench/"), script=False)
    shown = small("show", run_id, "--as-of", "2027-06-01").stdout
    text = browser.evaluate("document.body.textContent")
    pieces = {piece.strip() for piece in re.split(r"\n|  +| · ", shown)}
    assert [piece for piece in pieces if piece.removeprefix("run ") not in text] == []
    assert (site / f"runs/{run_id}.json").read_text() == small("export", run_id).stdout


def test_measured_runs_get_charts_and_their_markup_stays_text(kerneldb, browser):
    kerneldb("new", "mean-reduction", "mine.cc")
    with (kerneldb.folder / "mine.cc").open("a") as source:
        source.write(f"// {MARKUP}\n")
    sweep = ["--size", "small", "--set", "batch_size=1,2", "--set", "dim1=8", "--set", "dim2=8"]
    names = [word for flag in ("--name", "--host", "--campaign") for word in (flag, MARKUP)]
    how = ["--kernel", "mine.cc", "--device", "cpu", "--protocol", "kernelbench"]
    for _ in range(2):
        (run, _) = kerneldb.json("run", "mean-reduction", *how, *sweep, *names)
    kerneldb("attest", run["run_id"], "--type", "reproduced", "--note", MARKUP, "--url", LINK)
    site = write_report(kerneldb, "--title", MARKUP)
    assert check_links(site) == {LINK}

    operation = one_page(site, "operations/*")
    browser.open(operation)
    for section, dots in [("scaling", 2), ("history", 4), ("roofline", 2)]:
        assert browser.evaluate(f"document.querySelectorAll('#{section} circle').length") == dots
    run_page = site / f"runs/{run['run_id']}.html"
    browser.open(run_page)
    assert browser.evaluate("document.querySelectorAll('#samples circle').length") == run["samples"]
    for selector in ("h1", "#source pre", ".facts"):
        assert MARKUP in browser.text(selector)
    assert f"“{MARKUP}”" in browser.text(".facts")

    for page in (site / "index.html", operation, run_page, one_page(site, "campaigns/*")):
        browser.open(page, width=340, scheme="dark")
        assert browser.evaluate("document.title").endswith(MARKUP)
        assert browser.evaluate("document.querySelector('.planted')") is None
        assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), page


def test_a_campaign_page_draws_the_figures_of_score(kerneldb, data):
    kerneldb("import", data / "evals/s4000_level1", "--level", 1, "--host", "s4000")
    page = one_page(write_report(kerneldb), "campaigns/*").read_text()
    assert "no PyTorch eager baseline" in page
    assert "<b>99</b> correct" in page
    kerneldb("import", data / "baselines/s4000")
    site = write_report(kerneldb)
    check_links(site)
    page = one_page(site, "campaigns/*").read_text()
    assert "<b>0.126×</b> geometric mean" in page
    corners = re.search(r'<polyline points="(.*?)"', page)[1].split()
    corners = [tuple(map(float, corner.split(","))) for corner in corners]
    for p, percent in [(0, 99), (0.5, 25), (0.8, 13), (1, 7), (1.5, 6), (2, 4)]:
        assert [100 - y for x, y in corners if x <= 100 * p / 3][-1] == percent


def test_the_overview_tells_what_changed(kerneldb):
    for day, (relu, tanh) in enumerate([(10, 5), (10.1, 5.01), (9.9, 5.02), (12, None)], 1):
        times = {"19_ReLU.py": {"mean": relu}, "22_Tanh.py": tanh and {"mean": tanh}}
        times["21_Sigmoid.py"] = {"mean": 3 + day / 100}
        kerneldb(
            "import", write_baseline(kerneldb.folder, times), "--observed-at", f"2026-01-0{day}"
        )
    index = (write_report(kerneldb) / "index.html").read_text()
    changes = index[index.index('id="changes"') : index.index('id="stale"')]
    assert "regressed</b> 10.0 ms → 12.0 ms" in changes
    assert "failed</b> runtime error" in changes
    assert "Sigmoid" not in changes


def test_the_overview_forgets_old_noise_as_the_gate_does(kerneldb):
    noisy, quiet = [8, 12, 9, 11] * 9, [10] * 30
    for i, ms in enumerate([*noisy, *quiet, 11]):
        path = write_baseline(kerneldb.folder, {"19_ReLU.py": {"mean": ms + i / 10_000}})
        kerneldb("import", path, "--observed-at", f"2026-01-01T00:00:00.{i:03}Z")
    kerneldb("gate", status=3)
    assert "regressed</b> 10.0 ms → 11.0 ms" in (write_report(kerneldb) / "index.html").read_text()


def cells(browser, selector):
    rows = f"[...document.querySelectorAll('{selector} tr')]"
    return browser.evaluate(f"{rows}.map(row => [...row.cells].map(cell => cell.textContent))")


def test_it_opens_with_who_wins_and_many_shapes_get_a_heat_map(kerneldb, browser):
    add(kerneldb, "M,tiled,plain 8,1,2 16,1,2 32,4,2 128,1,failed", "2026-01-01")
    add(kerneldb, "M,plain 32,1", "2026-02-01", "--label", f"commit={'abc123' * 6}abcd")
    add(kerneldb, "M,plain 16,0.5", "2026-03-01")
    add(kerneldb, "M,plain 8,0.25", "2026-03-02")
    add(kerneldb, "N,lonely 8,1", "2026-01-01", op="sort")
    site = write_report(kerneldb)
    check_links(site)

    browser.open(site / "index.html")
    assert "plain wins 3 of 4 workloads, by 3.17× on average." in browser.text("#winners")
    assert "record 1.00 ms → 250 µs" in browser.text("#changes")
    browser.open(one_page(site, "operations/gemm*"))
    assert cells(browser, ".heat") == [
        ["Workload", "tiled", "plain"],
        ["M=8", "1.00 ms 4.00×", "250 µs"],
        ["M=16", "1.00 ms 2.00×", "500 µs"],
        ["M=32", "4.00 ms 4.00×", "1.00 ms"],
        ["M=128", "1.00 ms", "failed"],
        ["Geometric mean", "2.38×", "1.00× of 3"],
        ["Wins", "1", "3"],
    ]
    assert browser.evaluate("document.querySelector('.leaderboard')") is None
    assert "commit abc123abc1" in browser.evaluate("document.querySelector('#history').textContent")
    assert "<rect" not in one_page(site, "operations/sort*").read_text()

    browser.open(site / "records.html")
    newest = ["2026-03-02", "gemm M=8 · Card", "plain beat tiled", "250 µs", "4.00×"]
    assert cells(browser, ".records")[1] == [*newest, "456 days and stands"]
    for page in (site / "index.html", site / "records.html", one_page(site, "operations/gemm*")):
        browser.open(page, width=340)
        assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), page


def test_a_name_does_not_repeat_its_operations_and_a_search_finds_the_last(kerneldb, browser):
    names = ",".join(f"gemm · v{number}" for number in range(1, 21))
    table = f"M,{names}\n8,{','.join(f'{number}.5' for number in range(1, 21))}\n"
    kerneldb("import", "-", "--op", "GEMM", "--unit", "ms", stdin=table)
    site = write_report(kerneldb)
    assert "gemm ·" not in one_page(site, "operations/*").read_text()
    browser.open(site / "index.html")
    assert browser.text("output") == "20 standing runs of 1 operation"
    browser.press("/")
    browser.type("v17")
    assert "17 more runs" in browser.text("#results")


def test_a_kernel_that_fails_most_workloads_does_not_win(kerneldb):
    add(kerneldb, "M,full,partial 1,1,0.9 2,100,OOM 3,200,OOM", "2026-01-01")
    index = (write_report(kerneldb) / "index.html").read_text()
    assert "full wins 2 of 3 workloads: 2 where the others failed." in index


def test_campaigns_get_a_table_of_models_by_level(kerneldb, browser):
    add_baseline(kerneldb, "gpu1")
    add_campaign(kerneldb, "slow", {"19": sample(0, 24), "20": sample(0)})
    add_campaign(kerneldb, "quick", {"19": sample(0, 6), "20": sample(0, 6)})
    browser.open(write_report(kerneldb) / "index.html")
    assert [[row[0].split()[0], *row[1:]] for row in cells(browser, ".models")] == [
        ["Campaign", "Level 1"],
        ["quick", "50% 2 of 4 correct · 2.00×"],
        ["slow", "0.0% 1 of 4 correct · 0.500×"],
    ]


def test_a_runs_page_stays_small_whatever_it_includes_or_prints(kerneldb):
    noise = (
        '#define BEFORE for (static_i = 0; static_i < 300; ++static_i) fputs("0123456789", stderr)'
    )
    header = f"static int static_i;\n{noise}\n" + "// A long header.\n" * 100_000
    write_files(kerneldb.folder, {"k.c": KERNEL, "extra.h": header})
    for _ in range(2):
        kerneldb("run", *MEAN, "--kernel", "k.c", *QUICK)
    site = write_report(kerneldb)
    check_links(site)
    assert max(page.stat().st_size for page in site.glob("runs/*")) < 50_000
    assert one_page(site, "sources/*").read_text() == header


def test_the_draft_of_a_killed_report_is_cleared_away(small):
    ended = small.execute(["sh", "-c", "echo $$"]).stdout.strip()
    abandoned, in_use = (f"site/.kerneldb-report.{pid}.draft" for pid in (ended, os.getpid()))
    for draft in (abandoned, in_use):
        (small.folder / draft / "runs").mkdir(parents=True)
    assert list(write_report(small).glob(".*.draft")) == [small.folder.resolve() / in_use]


def test_a_report_replaces_only_its_own_files(small):
    site = write_report(small)
    (site / "runs/notes.txt").write_text("mine")
    with (site / ".kerneldb-report").open("a") as listed:
        listed.write("../kerneldb.sqlite\nruns/../../kerneldb.sqlite\n")
    write_report(small, "--op", "mamba2", "--impl", "eager")
    assert small.db.exists()
    assert (site / "runs/notes.txt").read_text() == "mine"
    (site / "runs/notes.txt").unlink()
    check_links(site)
    assert len(list(site.glob("operations/*"))) == 1


def test_a_refused_report_changes_nothing(small):
    (small.folder / "index.html").write_text("mine")
    before = sorted(small.folder.rglob("*"))
    assert "index.html: no report wrote this file" in small("report", ".", status=1).stderr
    assert "cannot write" in small("report", "index.html", status=1).stderr
    small("report", "site", "--op", "no such", status=1)
    assert sorted(small.folder.rglob("*")) == before
    assert (small.folder / "index.html").read_text() == "mine"
