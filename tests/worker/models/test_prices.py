"""Where a price comes from, and what bounds the bill without one."""

import pytest

import taskmill
from support.server import Fail
from taskmill.models import catalog, prices
from taskmill.models.endpoints import endpoint_for
from taskmill_config.loading import load_settings
from taskmill_planner.types import Tokens

PRICING = {"prompt": "0.000001", "completion": "0.000001"}


@pytest.mark.parametrize(("key", "listed"), [("a-key", {}), (None, {"pricing": PRICING})])
def test_a_paid_model_is_never_chosen_by_its_place(model, key, listed):
    settings = load_settings(openai_api_key=key)
    model.models = [{"id": "maker/dear"} | listed, {"id": "maker/cheap"}]
    with pytest.raises(taskmill.UsageError, match=r"maker/dear, maker/cheap\. Name one"):
        catalog.choose(settings)
    model.models.append({"id": f"openai/{catalog.DEFAULT_OPENAI_MODEL}"})
    assert catalog.choose(settings).name == model.models[-1]["id"]


@pytest.mark.parametrize(
    "pricing",
    [None, [], {}, {"prompt": "1"}, *(PRICING | {"prompt": bad} for bad in ("-1", "nan", "0.5"))],
)
def test_a_listing_that_makes_no_sense_gives_no_price(pricing):
    assert prices.from_listing(pricing) is None


def test_a_step_in_the_price_ends_the_window_and_is_charged_if_passed(model):
    dearer = {"min_prompt_tokens": 100_000, "prompt": "0.000005"}
    pricing = PRICING | {"overrides": [dearer]}
    model.models = [{"id": "stepped", "context_length": 10**6, "pricing": pricing}]
    settings = load_settings(anthropic_api_key="a-key", anthropic_base_url=model.url)
    for name in ("stepped", "anthropic:claude-haiku-5-5"):
        assert endpoint_for(name, settings).limits().window_tokens == 100_000
        price = catalog.choose(settings, name).price
        assert price.nanodollars(Tokens(input=120_000)) == 10 * price.nanodollars(
            Tokens(input=60_000)
        )


@pytest.mark.parametrize(("given", "rise"), [({}, 3), ({"input_price": 1, "output_price": 1}, 1)])
def test_a_resume_takes_the_new_price_unless_it_was_given(run, script, model, given, rise):
    model.models, script.plan = [{"id": "m", "pricing": PRICING}], (Fail(401),)
    paused = run(settings=given)
    model.models = [{"id": "m", "pricing": dict.fromkeys(PRICING, "0.000003")}]
    assert taskmill.run(resume=paused.id).usage.cost_usd == pytest.approx(model.tokens * rise / 1e6)


@pytest.mark.parametrize("key", ["a-key", None])
def test_without_a_price_only_a_model_of_ones_own_gets_more_tokens(client, docs, caplog, key):
    client = taskmill.Client(openai_api_key=key)
    budget = client.status(client.submit("Tolls", docs=docs, column="toll=What toll?")).budget
    assert (budget.max_cost, budget.max_tokens) == (None, 500_000 if key else 800_000)
    for said in ("TASKMILL_INPUT_PRICE", "8,192 tokens are assumed"):
        assert (said in caplog.text) == bool(key)


def test_a_paid_row_model_beside_one_without_a_price_gets_no_more_tokens(client, docs, caplog):
    client = taskmill.Client(row_model="anthropic:claude-haiku-5-5")
    budget = client.status(client.submit("Tolls", docs=docs, column="toll=What toll?")).budget
    assert (budget.max_tokens, "no dollar cap on anthropic:" in caplog.text) == (500_000, True)
