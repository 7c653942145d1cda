"""This module times a table of documents of mixed length, under a limit on tokens a minute."""

import os
import random
import re
from collections.abc import Iterator
from itertools import accumulate

import taskmill
from stopwatch import model
from stopwatch.figure import Figure
from stopwatch.stage import Stage
from support.rate_limited import RateLimited
from support.server import ModelServer


def limited(stage: Stage, limit: int = 1_000_000, minutes: int = 4) -> Iterator[Figure]:
    chance, left, rows = random.Random(0), (minutes + 0.3) * limit, 0
    (folder := stage.folder / "mixed").mkdir()
    while left > 0:
        tokens = min(60_000, int(chance.lognormvariate(8, 1.2)))
        filler = " ".join(f"Clause {n} binds both of the parties." for n in range(tokens // 13))
        (folder / f"{rows:05}.txt").write_text(f"The fee is {rows}. {filler}")
        left, rows = left - tokens - 500, rows + 1
    server = ModelServer(model.reply)
    os.environ |= {"OPENAI_BASE_URL": f"{server.url}/v1", "TASKMILL_CONTEXT_TOKENS": "128000"}
    with stage.workers(2, slots=32):
        server.script = provider = RateLimited(model.reply, limit, latency_s=2)
        client, column = taskmill.Client(check_claims="code"), "fee:number=What is the fee?"
        stage.finish([client.submit("Fees", docs=folder, column=column, model="limited")])
    server.close()
    start = provider.accepted[0][0]
    used = sum(tokens for at, tokens in provider.accepted if at < start + 60 * minutes)
    name = f"{limit:,} tokens a minute, 64 slots on two workers: % of the limit used"
    yield Figure(name, 100 * used / minutes / limit, f"{rows:,} rows", least=90)
    sent = provider.refused + len(provider.accepted)
    basis = f"{provider.refused} of {sent:,}"
    yield Figure("% of requests refused", 100 * provider.refused / sent, basis, most=3)
    found = (
        (re.search(r"The fee is (\d+)", asked.text), asked.at) for asked, _, _ in server.billed
    )
    times = [at for _, at in sorted((int(row[1]), at) for row, at in found if row)]
    overtaken = map(float.__sub__, times[::-1], accumulate(times[::-1], min))
    yield Figure("The most seconds by which a later row overtook one", max(overtaken), most=60)
