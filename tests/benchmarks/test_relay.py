import json
from contextlib import closing
from pathlib import Path

import relay
import taskmill
from support.processes import eventually
from support.script import plan


def test_a_player_sees_each_request_and_its_replies_do_the_work(start_worker, monkeypatch):
    answer = {"name": "FinalAnswer", "arguments": {"answer": "Rain on tin", "found": True}}
    with closing(relay.serve(Path("played"))) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        start_worker()
        client = taskmill.Client()
        objective = client.submit("Write a haiku", web=False)
        for n, reply in enumerate([{"text": json.dumps(plan())}, {"calls": [answer]}], start=1):
            request = Path(f"played/{n}.request.json")
            eventually(request.exists)
            assert "Write a haiku" in request.read_text()
            Path(f"played/{n}.reply.json").write_text(json.dumps(reply))
        assert client.result(objective, wait=True).answer == "Rain on tin"
