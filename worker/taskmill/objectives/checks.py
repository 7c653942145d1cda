"""This module checks the texts, limits and names that a caller gives."""

import logging
from collections.abc import Sequence

from taskmill.engine.budget import Share, allowance
from taskmill.local import weights
from taskmill.models import catalog
from taskmill.objectives.spec import BudgetSpec, given_options
from taskmill.store import Store
from taskmill.store.records import BUILT_IN_TOOLS, Budget, Meter, ModelRef, Objective
from taskmill_config.errors import Command, Flag, UsageError, concerning
from taskmill_config.loading import override
from taskmill_config.settings import Settings
from taskmill_planner.text.strings import clean

log = logging.getLogger("taskmill")

LONGEST_OBJECTIVE = 10_000  # characters
_DEFAULT_MAX_COST = 1.0
_DEFAULT_MAX_PARALLEL = 4
_MOST_EARLIER = 20


def checked_text(
    text: str | None, what: str = "objective", longest: int = LONGEST_OBJECTIVE
) -> str:
    with concerning(what):
        if not isinstance(text, str) or not (text := clean(text).strip("\ufeff").strip()):
            raise UsageError(f"The {what} is empty. Say in a sentence or two what you want.")
        if len(text) > longest:
            mend = "Shorten it; long material belongs in a file, given with ", Flag("docs"), "."
            raise UsageError(f"The {what} is over {longest:,} characters long. ", *mend)
    return text


def budget_of(settings: Settings, model: ModelRef) -> Budget:
    if settings.max_cost is not None:
        _require_price(model)
    one_slot = weights.is_self_hosted(model.name)
    return Budget(
        max_iterations=settings.max_iterations,
        max_tokens=settings.max_tokens,
        max_cost=settings.max_cost or (_DEFAULT_MAX_COST if model.price else None),
        max_time=settings.max_time,
        max_parallel=settings.max_parallel or (1 if one_slot else _DEFAULT_MAX_PARALLEL),
    )


def raised(objective: Objective, meter: Meter, settings: Settings, options: BudgetSpec) -> Budget:
    """Return the objective's budget, with the options as new totals."""
    given = given_options(options, BudgetSpec)
    checked = override(settings, **given)
    if "max_cost" in given:
        _require_price(objective.model)
    budget = objective.budget.model_copy(update={name: getattr(checked, name) for name in given})
    share = allowance(objective.model_copy(update={"budget": budget}), Share.WORKING)
    used_and_allowed = {
        "max_tokens": (meter.input + meter.output, share.tokens),
        "max_cost": (meter.nanodollars / 10**9, (share.nanodollars or 0) / 10**9),
        "max_time": (meter.ms / 1000, share.ms / 1000),
        "max_iterations": (objective.iterations, budget.max_iterations + 0.5),
    }
    for name in given.keys() & used_and_allowed.keys():
        used, allowed = used_and_allowed[name]
        if used >= allowed:
            with concerning(name):
                said = f" is a total, and {objective.id} has used {used:,.10g} already, which"
                raise UsageError(Flag(name), said, " leaves no room for a task. Give a larger one.")
    return budget


def judge_of(settings: Settings, budget: Budget) -> ModelRef | None:
    """Return the model that checks claims, if the settings name one."""
    is_wanted = settings.check_claims != "code"
    return _second_model(settings, settings.check_model if is_wanted else None, budget)


def row_model_of(settings: Settings, budget: Budget) -> ModelRef | None:
    return _second_model(settings, settings.row_model, budget)


def _second_model(settings: Settings, name: str | None, budget: Budget) -> ModelRef | None:
    if not name:
        return None
    model = catalog.choose(settings, name)
    if budget.max_cost is not None and not weights.is_self_hosted(model.name):
        _require_price(model)
    warn_of_unknowns(model, settings)
    if budget.max_cost is None and model.is_hosted and model.price:
        log.warning(
            "There is no dollar cap on %s, as the main model has no price, so the token limit "
            "won't grow with a table. For a larger one, set --max-tokens.",
            model.name,
        )
    return model


def warn_of_unknowns(model: ModelRef, settings: Settings, *, is_given: bool = False) -> None:
    """Warn if a hosted model's price is unknown, or its window, unless it was given in Python."""
    if not model.is_hosted:
        return
    if model.price is None:
        log.warning(
            "The price of %s is unknown, so there is no dollar cap, and the limit of %s tokens "
            "won't grow with a table. For a cap, set TASKMILL_INPUT_PRICE and "
            "TASKMILL_OUTPUT_PRICE to dollars a million tokens, or to 0 if it is free.",
            model.name,
            f"{settings.max_tokens:,}",
        )
    if not (is_given or catalog.has_a_known_window(model.name, settings)):
        log.warning(
            "The context window of %s is unknown, so %s tokens are assumed. If it has more, set "
            "TASKMILL_CONTEXT_TOKENS.",
            model.name,
            f"{catalog.ASSUMED_CONTEXT_TOKENS:,}",
        )


def reprice(objective: Objective, settings: Settings) -> None:
    """Give an objective's models today's prices, for the calls that are still to come."""
    objective.model = catalog.repriced(objective.model, settings)
    objective.row_model = objective.row_model and catalog.repriced(objective.row_model, settings)
    judge = objective.check_model
    objective.check_model = judge and catalog.repriced(judge, settings)


@concerning("max_cost")
def _require_price(model: ModelRef) -> None:
    if model.price is None:
        raise UsageError(
            Flag("max_cost"),
            f" can't be kept, as the price of {model.name} is unknown. Submit with "
            "TASKMILL_INPUT_PRICE and TASKMILL_OUTPUT_PRICE set to dollars a million tokens, or "
            "use ",
            Flag("max_tokens"),
            ".",
        )


def tools_named(names: Sequence[str], others: Sequence[str], settings: Settings) -> list[str]:
    """Return the tools to approve, and refuse a misspelt name, which would let one run unasked.

    If the settings load tools, only a worker knows their names: see `require_offered`.
    """
    known = {name.lower(): name for name in (*BUILT_IN_TOOLS, *others)}
    if not settings.tool_sources:
        _require_tools(names, others)
    return [known.get(name.lower(), name) for name in names]


def require_offered(
    store: Store, settings: Settings, names: Sequence[str], others: Sequence[str]
) -> None:
    """Refuse a tool to approve that the live workers with these settings' tools all lack.

    If there is no such worker, the one that takes the objective does this check.
    """
    wanted = set(settings.tool_sources)
    offers = store.queues.offers() if names and wanted else []
    if able := [offer for offer in offers if wanted <= set(offer.tool_sources)]:
        _require_tools(names, [*others, *(tool for offer in able for tool in offer.tools)])


@concerning("approve")
def _require_tools(names: Sequence[str], others: Sequence[str]) -> None:
    known = {name.lower(): name for name in (*BUILT_IN_TOOLS, *others)}
    if unknown := [name for name in names if name.lower() not in known]:
        tools = ", ".join(known.values())
        raise UsageError(f"There is no tool {unknown[0]} to approve. The tools are {tools}.")


@concerning("notify")
def require_targets(store: Store, settings: Settings, targets: Sequence[str]) -> None:
    offered = [name for offer in store.queues.offers() for name in offer.targets] if targets else []
    known = sorted({*settings.notify, *offered})
    if unknown := [name for name in targets if name not in known]:
        # A URL is a secret, so it isn't repeated.
        name = "that" if "/" in str(unknown[0]) else repr(unknown[0])
        raise UsageError(
            f"There is no target {name}. ",
            Flag("notify"),
            " takes a name from the setting notify, here or on a live worker: "
            f"{', '.join(known) or 'there are none'}.",
        )


@concerning("from_")
def earlier_objectives(store: Store, ids: Sequence[str]) -> list[Objective]:
    """Return the objectives that --from names. A turn stands for the objective that it is about."""
    if len(ids) > _MOST_EARLIER:
        raise UsageError(Flag("from_"), f" takes {_MOST_EARLIER} objectives at most.")
    found: dict[str, Objective] = {}
    for objective_id in ids:
        earlier = store.objectives.find(str(objective_id))
        earlier = store.objectives.load(earlier.turn.about) if earlier.turn else earlier
        if not earlier.state.finished:
            follow = Command(f"Follow it with: taskmill watch {earlier.id}")
            raise UsageError(f"{earlier.id} is {earlier.state}. Wait until it has ended.", follow)
        if not earlier.iterations:
            raise UsageError(f"{earlier.id} gathered nothing, so it can't be a source.")
        found[earlier.id] = earlier
    return list(found.values())
