"""Pages of the list, when some of its objectives have been abandoned by their `run`."""

import random

from taskmill import State


def test_pages_hold_each_objective_once_with_the_abandoned_among_the_paused(client):
    ids = [client.submit(f"Work {n}") for n in range(12)][::-1]
    everyone = list(ids)
    client.pause(paused := ids.pop(4))
    choose = random.Random(1)
    with client._database.store() as store:
        for _ in range(30):
            abandoned = choose.sample(ids, choose.randint(0, 4))
            first = [name for name in everyone if name in (*abandoned, paused)]
            rest = [name for name in ids if name not in abandoned]
            size, words = choose.randint(1, 5), choose.choice(["", "work"])
            for state, expected in [
                (None, first + rest),
                (State.PAUSED, first),
                (State.QUEUED, rest),
            ]:
                pages = [
                    store.listing.page(state, words, at, size, abandoned).ids
                    for at in range(0, 15, size)
                ]
                assert [name for page in pages for name in page] == expected
            by_age = store.listing.page(None, words, size, size, abandoned, by_age_alone=True)
            assert by_age.ids == store.listing.newest(12)[size : 2 * size]
            counts = by_age.counts
            assert (counts[State.PAUSED], counts[State.QUEUED]) == (len(first), len(rest))
