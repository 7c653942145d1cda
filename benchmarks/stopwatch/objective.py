"""This module times a wide objective against its critical path, and a long one against a short."""

import io
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from statistics import median

from stopwatch import model
from stopwatch.figure import Figure
from stopwatch.stage import Stage

_CALLS_IN_A_ROW = 4  # plan, the tasks side by side, review, write


def parallel(stage: Stage, latency_s: float = 0.5, repeats: int = 5) -> Iterator[Figure]:
    tasks, took = 8, []
    with stage.workers(1, slots=tasks):
        for _ in range(repeats):
            started = time.perf_counter()
            submitted = stage.submit(latency_s, tasks, max_parallel=tasks)
            stage.client.result(submitted, wait=True)
            took.append(time.perf_counter() - started)
            assert stage.finish([submitted]) == tasks + _CALLS_IN_A_ROW - 1
    ours, path = median(took), _CALLS_IN_A_ROW * latency_s
    basis = f"{ours:.2f} s against {path:g} s"
    yield Figure("8 parallel tasks, over their critical path", ours / path, basis, most=1.15)
    theirs = _babyagi_seconds(stage, latency_s, tasks)
    yield Figure("BabyAGI's time over Taskmill's", theirs / ours, f"{theirs:.1f} s", least=4)


def long(stage: Stage, sizes: tuple[int, int] = (100, 1000), repeats: int = 5) -> Iterator[Figure]:
    """Compare the time a task and the longest prompt, in a long objective and a short one.

    The model answers at once, so that nothing hides Taskmill's own time. The sizes take turns.
    """
    budget = {"max_iterations": max(sizes), "max_tokens": 10**9, "max_parallel": 8}

    def work(tasks: int) -> tuple[float, int]:
        started = time.perf_counter()
        result = stage.client.result(submitted := stage.submit(0, tasks, **budget), wait=True)
        ms_a_task = (time.perf_counter() - started) * 1000 / tasks
        assert (result.state, result.usage.iterations) == ("done", tasks), result.reason
        calls = stage.client.trace(submitted)
        return ms_a_task, max(call.input_tokens for call in calls if call.step != "finish")

    with stage.workers(1, slots=8):
        rounds = [[work(tasks) for tasks in sizes] for _ in range(repeats)]
    ms = [median(taken for taken, _ in runs) for runs in zip(*rounds, strict=True)]
    tokens = [longest for _, longest in rounds[0]]
    compared = f"of {sizes[1]:,} tasks over {sizes[0]:,}"
    basis = f"{ms[1]:.1f} ms against {ms[0]:.1f} ms"
    yield Figure(f"Time a task, in an objective {compared}", ms[1] / ms[0], basis, most=1.3)
    basis = f"{tokens[1]:,} tokens against {tokens[0]:,}"
    yield Figure("Its longest prompt before the report", tokens[1] / tokens[0], basis, most=1.05)


def _babyagi_seconds(stage: Stage, latency_s: float, tasks: int) -> float:
    from langchain_openai import ChatOpenAI

    from rig.babyagi import classic_loop
    from taskmill.retrieval.embedding import Embedder

    llm = ChatOpenAI(model=f"after-{latency_s}", base_url=stage.model_url, api_key="none")
    loop = classic_loop(llm, Embedder(stage.settings), max_iterations=tasks)
    started = time.perf_counter()
    with redirect_stdout(io.StringIO()):
        loop.invoke({"objective": model.objective(tasks), "first_task": model.titles(0, 1)[0]})
    assert len(loop.results) == tasks
    return time.perf_counter() - started
