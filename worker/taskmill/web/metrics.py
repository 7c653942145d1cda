"""This module has the routes that monitors poll: /healthz and /metrics."""

from collections.abc import Iterator
from datetime import UTC, datetime

from fastapi import APIRouter, Depends, Response
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from taskmill.service.dashboard import DashboardClient
from taskmill.web.dependencies import AppClient
from taskmill_config.errors import TaskmillError

router = APIRouter(generate_unique_id_function=lambda route: route.name)


@router.get("/healthz", responses={503: {"description": "Redis can't be reached"}})
def health(client: AppClient, response: Response) -> dict[str, bool]:
    """Return whether Redis answers. This route needs no token, so it tells nothing else."""
    try:
        client.workers()
    except TaskmillError:
        response.status_code = 503
        return {"ok": False}
    return {"ok": True}


@router.get(
    "/metrics", response_class=Response, dependencies=[Depends(HTTPBearer(auto_error=False))]
)
def metrics(client: AppClient) -> Response:
    """Return the metrics in Prometheus's text format."""
    return Response(generate_latest(_Collector(client)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Collector(Collector):
    def __init__(self, client: DashboardClient) -> None:
        self._client = client

    def collect(self) -> list[Metric]:
        try:
            found = [*self._of_the_work(), *self._of_the_queue()]
        except TaskmillError:
            found = []
        return [_gauge("redis_up", "Whether Redis answers", bool(found)), *found]

    def _of_the_work(self) -> Iterator[Metric]:
        objectives = GaugeMetricFamily("taskmill_objectives", "Stored objectives", labels=["state"])
        for state, count in self._client.counts().items():
            objectives.add_metric([state], count)
        totals = self._client.totals()
        tokens = CounterMetricFamily("taskmill_tokens", "Tokens charged", labels=["direction"])
        tokens.add_metric(["input"], totals.input)
        tokens.add_metric(["output"], totals.output)
        dollars = totals.nanodollars / 10**9
        yield from (objectives, tokens)
        yield CounterMetricFamily("taskmill_cost_usd", "Charged for priced models", value=dollars)

    def _of_the_queue(self) -> Iterator[Metric]:
        """Yield the background queue's metrics. Other queues' names change with each run."""
        overview = self._client.overview()
        shared = overview.queues[0]
        workers = [w for w in overview.workers if w.alive and w.queue == shared.name]
        since = shared.oldest and shared.oldest.since
        waited_s = (datetime.now(UTC) - since).total_seconds() if since else 0
        yield _gauge("queue_depth", "Steps that wait for a worker", shared.depth)
        yield _gauge("queue_oldest_seconds", "How long the oldest has waited", waited_s)
        yield _gauge("workers", "Background worker processes alive", len(workers))
        yield _gauge("slots", "Their slots", sum(worker.slots for worker in workers))
        yield _gauge("slots_busy", "Slots in use", sum(len(worker.jobs) for worker in workers))
        yield _gauge("failed_steps", "Failed steps on the first Queue page", len(overview.failed))
        yield _gauge("failing_objectives", "All that have one", overview.failing_objectives)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"taskmill_{name}", meaning, value=value)
