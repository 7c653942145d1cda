"""The manual names all that the code has, and nothing that it lacks."""

import re

import pytest

import taskmill
from support.pages import PAGES, ROOT
from support.surface import commands, openapi
from taskmill.store.records import BUILT_IN_TOOLS
from taskmill_config.durations import format_duration
from taskmill_config.loading import variable_for
from taskmill_config.settings import Settings

USAGE = PAGES["docs/usage.md"]


def section(title, text=USAGE):
    return text.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def first_cells(text):
    return " ".join(re.findall(r"^\| (`.*?) \|", text, re.MULTILINE))


def names_in(text):
    return set(re.findall(r"`(\w+)`", text))


def test_the_commands():
    listed = re.findall(r"(?:^| )`((?:index |schedule )?[a-z]+)", first_cells(section("Commands")))
    assert set(listed) == commands().keys()


def test_the_flags():
    flags = {flag for flags in commands().values() for flag in flags}
    assert set(re.findall(r"--[a-z-]+[a-z]", USAGE)) == flags | {"--help", "--version"}
    shared = re.findall(r"--[a-z-]+", first_cells(section("Options of `run` and `submit`")))
    assert {*shared, "--json"} == {*commands()["run"]} & {*commands()["submit"]}


def test_the_defaults_of_the_budget():
    defaults = dict(re.findall(r"^\| `--(max-\w+) .* \| (.*) \|$", USAGE, re.MULTILINE))
    settings = Settings()
    assert defaults["max-iterations"] == f"{settings.max_iterations:,}"
    assert defaults["max-tokens"] == f"{settings.max_tokens:,}"
    assert defaults["max-time"] == format_duration(settings.max_time)


def test_the_json_fields():
    text = section("An objective as JSON")
    assert names_in(first_cells(text)) == taskmill.Result.model_fields.keys()
    for part in ("Citation", "Claim", "Criterion", "Task", "ApprovalRequest", "Usage", "Budget"):
        assert getattr(taskmill, part).model_fields.keys() <= names_in(text)
    assert {*taskmill.State, *taskmill.StopReason} <= names_in(text)


def test_the_python_names():
    methods = {name for name in vars(taskmill.Client) if not name.startswith("_")}
    assert {*methods, *taskmill.__all__} <= names_in(section("Python"))


def test_the_tools():
    assert names_in(first_cells(section("Tools"))) == {*BUILT_IN_TOOLS, "Search_NAME"}


def test_the_routes():
    for path in openapi()["paths"]:
        last = re.sub(r"{\w+}", lambda name: name[0][1:-1].upper(), path).rpartition("/")[2]
        assert f"/{last}`" in PAGES["docs/dashboard.md"]


@pytest.mark.parametrize("page", PAGES)
def test_a_page_names_only_real_variables_flags_and_tests(page):
    text = PAGES[page].replace("\\\n", "")
    assert {*re.findall(r"TASKMILL_[A-Z_]+", text)} <= {*map(variable_for, Settings.model_fields)}
    for name, flags in commands().items():
        for rest in re.findall(rf"taskmill {name}\b([^`\n&|)]*)", text):
            assert {*re.findall(r" (--[a-z-]+)", rest)} <= {*flags, "--help"}
    tests = " ".join(f"{path.stem} {path.read_text()}" for path in ROOT.glob("tests/**/test_*.py"))
    assert {*re.findall(r"`(test_\w+)", text)} <= {*re.findall(r"test_\w+", tests)}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
