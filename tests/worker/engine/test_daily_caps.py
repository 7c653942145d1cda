"""Caps on what all workers spend in a day."""

import pytest

import taskmill
from support.processes import eventually
from taskmill.store.steps import StepRef


def waiting(client, ids):
    found = [client.status(one) for one in ids]
    doing = [said or "" for r in found for said in (r.activity, *(t.activity for t in r.tasks))]
    return [said for said in doing if "waiting for the next day" in said]


@pytest.mark.parametrize("cap", [{"max_tokens_per_day": 12_000}, {"max_cost_per_day": 0.012}])
def test_work_stops_short_of_the_cap_and_goes_on_the_next_day(redis, model, start_worker, cap):
    client = taskmill.Client(input_price=1, output_price=1)
    ids = [client.submit(f"Job {number}", web=False) for number in range(12)]
    start_worker(**cap), start_worker(**cap)

    def unfinished():
        return [one for one in ids if not client.status(one).state.finished]

    eventually(lambda: 0 < len(waiting(client, ids)) == len(unfinished()))
    assert 3000 < model.tokens <= 12_000
    assert next(iter(cap)) in waiting(client, ids)[0]

    def another_day():
        for key in redis.keys("*:day:*"):
            redis.delete(key)
        with client._database.store() as store:
            for one in unfinished():
                for step in store.objectives.load(one).runnable:
                    store.steps.hurry(StepRef(one, step), store.queues.shared)
        return not unfinished()

    eventually(another_day)
    assert {client.status(one).state for one in ids} == {"done"}


def test_the_day_holds_what_was_spent_and_no_reservation(run, model, redis):
    run()
    (day,) = (redis.hgetall(key) for key in redis.keys("*:day:*"))
    assert (int(day[b"tokens"]), int(day[b"held_tokens"])) == (model.tokens, 0)


@pytest.mark.parametrize(
    ("settings", "why"),
    [({"max_tokens_per_day": 100}, "One call reserves"), ({"max_cost_per_day": 5}, "has no price")],
)
def test_a_cap_that_can_never_be_kept_pauses_and_says_why(run, model, settings, why):
    result = run(settings=settings)
    assert (result.state, why in result.reason, model.asked) == ("paused", True, [])
