"""The HTTP API, and what stands before it."""

import re
import socket
from pathlib import Path

import httpx2
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import taskmill
from support.dashboard import TOKEN, serving
from support.processes import eventually
from support.script import call, cite, plan
from support.web import Site

GO = {"objective": "Do the work", "web": False}


def refused(response, status):
    assert response.status_code == status, response.text
    return response.json()["error"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_form_has_a_column_a_line(http, line_end):
    form = {"objective": "Review", "column": f"law=Which law?{line_end}fee=What fee?{line_end}"}
    made = http.post("/api/objectives", data=form, files={"docs": ("a.md", b"Text.")})
    assert [c["question"] for c in made.json()["table"]["columns"]] == ["Which law?", "What fee?"]


def test_a_page_says_when_there_is_no_dollar_cap(http, client):
    priced = taskmill.Client(input_price=1, output_price=2)
    pages = [http.get(f"/objectives/{one.submit('Go')}").text for one in (client, priced)]
    assert ["no known price, so no cap" in page for page in pages] == [True, False]


def test_an_upload_is_worked_cited_downloaded_and_asked_about(http, client, script, start_worker):
    script.task = lambda asked: f"Ida Holm {cite(asked, 'designed')}"
    script.plan, script.chat = plan("Who designed it?", evidence=True), "Hello!"
    files = [
        ("docs", ("..\\..\\橋.md", "It was designed by Ida Holm. It is red.".encode("utf-16"))),
        ("docs", ("../橋.md", b"Another file.")),
        ("docs", ("plan.dwg", b"x")),
    ]
    form = {
        "objective": "Who designed it?",
        "max_time": "2m",
        "max_cost": "",
        "approve": "SQL,TODO",
    }
    made = http.post("/api/objectives", data=form, files=files)
    assert (made.status_code, made.json()["budget"]["max_time"]) == (201, 120)
    assert "Left out:</strong> plan.dwg" in http.get(f"/objectives/{made.json()['id']}").text
    start_worker()
    url = f"/api/objectives/{made.json()['id']}"
    result = client.result(made.json()["id"], wait=True)
    assert http.get(url).json() == result.model_dump(mode="json")
    assert [(c.source, c.verified) for c in result.citations] == [("橋.md", True)]
    assert "plan.dwg: .dwg files aren't read" in result.report
    assert http.get(f"{url}/files/report.md").text == result.markdown()
    assert len(http.get(f"{url}/trace").json()) == len(client.trace(result.id))

    turn = http.post(f"{url}/ask", json={"question": "And?"})
    assert turn.status_code == 202
    client.result(turn.json()["id"], wait=True)
    assert [t["report"] for t in http.get(f"{url}/conversation").json()] == ["Hello!"]
    assert [found["id"] for found in http.get("/api/objectives").json()] == [result.id]
    assert http.delete(url).status_code == 204
    assert "no objective" in refused(http.get(url), 404)


def test_steering(http, client, model, start_worker):
    objective = http.post("/api/objectives", json=GO | {"review_plan": True}).json()["id"]
    url = f"/api/objectives/{objective}"
    assert http.post(f"{url}/pause").json()["state"] == "paused"
    assert http.post(f"{url}/steer", json={"note": "Be brief"}).json()["notes"] == ["Be brief"]
    resumed = http.post(f"{url}/resume", json={"max_iterations": 3}).json()
    assert (resumed["state"], resumed["budget"]["max_iterations"]) == ("queued", 3)
    start_worker()
    assert client.result(objective, wait=True).state == "waiting"
    http.post(f"{url}/reject", json={"reason": "Too vague"})
    assert client.result(objective, wait=True).state == "waiting"
    assert "Too vague" in model.asked[-1].text
    http.post(f"{url}/approve")
    assert client.result(objective, wait=True).state == "done"
    assert "Nothing in" in refused(http.post(f"{url}/approve"), 400)


def test_the_list_is_newest_first_and_is_searched_filtered_and_paged(http, client):
    old, middle, new = map(client.submit, ["Old Straße", "ＡＢＣ 青葉橋の長さ", "New street"])
    client.pause(old)
    client.cancel(new)

    def listed(**query):
        return [found["id"] for found in http.get("/api/objectives", params=query).json()]

    assert listed() == [found.id for found in client.objectives()] == [new, middle, old]
    page = http.get("/").text
    assert page.index(old) < page.index(new) < page.index(middle)
    assert (listed(offset=1, limit=1), listed(state="cancelled")) == ([middle], [new])
    assert (listed(q="STRASSE old"), listed(q="abc 葉橋")) == ([old], [middle])
    assert (listed(q="str", offset=1), listed(q=middle[:6])) == ([old], [middle])
    client.resume(old)
    client.delete(new)
    assert (listed(), listed(state="paused"), listed(q="new")) == ([middle, old], [], [])


def test_a_follow_up_is_no_objective_but_is_named_while_it_needs_you(
    http, client, script, start_worker
):
    script.chat = (call("Search", query="more"),)
    objective = client.submit("Do the work", approve="Search", web=False)
    start_worker()
    client.result(objective, wait=True)
    turn = http.post(f"/api/objectives/{objective}/ask", json={"question": "And?"}).json()["id"]
    assert client.result(turn, wait=True).state == "waiting"
    assert [found["id"] for found in http.get("/api/objectives").json()] == [objective]
    assert turn in (page := http.get("/").text) and "all <b>1</b>" in page
    assert f'href="../objectives/{objective}"' in http.get(f"/objectives/{turn}").text
    client.cancel(turn)
    assert turn not in http.get("/").text


def test_an_open_page_does_not_undo_stop(model, cli):
    with serving(taskmill.Client()) as http:
        assert http.get("/healthz").status_code == 200
        cli("stop")
        assert http.get("/healthz").status_code == 503


def test_every_route_needs_the_token_and_none_changes_state_on_get(http, client):
    objective = client.submit("Do the work")
    paths = http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    assert len(routes) > 15
    for method, path in [*routes, *(("get", p) for p in ("/", "/queue", "/openapi.json"))]:
        url = path.format(id=objective, name="report.md", document="a.pdf", page=1)
        status = http.request(method, url, headers={"Authorization": "Bearer wröng".encode()})
        assert status.status_code == (200 if path == "/healthz" else 401), path
        http.get(url)
    assert client.status(objective).state == "queued"


@pytest.mark.parametrize("wanted", ["//127.0.0.2", "/\\127.0.0.2", "https://127.0.0.2", "\r\nA: b"])
def test_signing_in_leads_to_no_other_host(http, wanted):
    response = http.post("/sign-in", data={"token": TOKEN, "next": wanted})
    assert response.next_request.url.netloc == http.base_url.netloc


def test_the_link_is_traded_for_a_cookie_that_other_origins_cannot_use(http, client):
    cancel = f"/api/objectives/{client.submit('Do the work')}/cancel"
    del http.headers["Authorization"]
    assert "wrong" in refused(http.get("/?token=another"), 401)
    signed_in = http.get(f"/?token={TOKEN}")
    assert (signed_in.status_code, signed_in.headers["location"]) == (303, "./")
    assert "HttpOnly" in (cookie := signed_in.headers["set-cookie"]) and TOKEN not in cookie
    assert "default-src 'none'" in http.get("/").headers["content-security-policy"]
    own = str(http.base_url).rstrip("/")
    others = [{}, {"Origin": "http://127.0.0.1:1"}, {"Origin": own, "Sec-Fetch-Site": "same-site"}]
    assert [http.post(cancel, headers=headers).status_code for headers in others] == [403] * 3
    assert http.post(cancel, headers={"Origin": own}).json()["state"] == "cancelled"


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"docs": ["notes"]}, "never a path"),
        ({"docs": "file:///notes/bridge.md"}, "never a path"),
        ({"columns": "notes/columns.csv"}, "columns: "),
        ({"model": "local:notes/model.gguf"}, "TASKMILL_DASHBOARD_MODELS"),
        ({"redis_url": "redis://127.0.0.1:1"}, "redis_url: Extra inputs"),
        ({"max_tokens": 0}, "greater than or equal to 1"),
        ({"index": "nowhere"}, "nowhere"),
        ({"objective": " "}, "is empty"),
    ],
)
def test_a_bad_submission_is_explained_and_stores_nothing(http, client, docs, body, said):
    assert said in refused(http.post("/api/objectives", json=GO | body), 400)
    assert client.objectives() == []


def test_a_listed_model_may_be_chosen(redis, model):
    with serving(taskmill.Client(dashboard_models="big, other")) as http:
        assert http.post("/api/objectives", json=GO | {"model": "big"}).json()["model"] == "big"


def test_a_body_over_its_limit_is_refused_unread(http):
    def stated(content_type, size):
        with socket.create_connection((http.base_url.host, http.base_url.port)) as connection:
            head = f"POST /api/objectives HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {TOKEN}\r\n"
            head += f"Content-Type: {content_type}\r\nContent-Length: {size}\r\n\r\n"
            connection.sendall(head.encode())
            return connection.recv(12)

    assert stated("application/json", 10**6 + 1) == b"HTTP/1.1 413"
    assert stated("multipart/form-data; boundary=x", 10**15) == b"HTTP/1.1 413"
    assert "Content-Length" in refused(http.post("/api/objectives", content=iter([b"{}"])), 411)


JSON = st.none() | st.booleans() | st.integers() | st.text() | st.lists(st.text(), max_size=2)
FIELDS = "objective index approve max_tokens max_cost max_time note request reason step question"


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["", "/resume", "/steer", "/reject", "/retry", "/ask"]),
    st.dictionaries(st.sampled_from(FIELDS.split()), JSON, max_size=2) | JSON,
)
def test_no_body_breaks_the_server(http, client, action, body):
    url = f"/api/objectives/{client.submit('Do it')}{action}" if action else "/api/objectives"
    response = http.post(url, json=body)
    assert response.is_success or refused(response, 400)


def test_the_command_prints_a_link_and_refuses_private_urls(redis, model, cli, monkeypatch):
    monkeypatch.setenv("TASKMILL_ALLOW_PRIVATE_URLS", "true")
    process, site = cli.start("dashboard", "--port", 0), Site()
    link = eventually(
        lambda: re.search(r"http://127.0.0.1:(\d+)/\?token=(\S+)\n", process.output())
    )
    with httpx2.Client(trust_env=False, follow_redirects=True, timeout=60) as browser:
        assert "No objectives yet" in browser.get(link[0].strip()).text
        response = browser.post(
            f"http://127.0.0.1:{link[1]}/api/objectives",
            json=GO | {"docs": [site.url]},
            headers={"Authorization": f"Bearer {link[2]}"},
        )
    site.close()
    assert "private" in refused(response, 400) and not site.visits
    assert "already in use" in cli("dashboard", "--port", link[1], status=2).stderr
    assert process.output().count(link[2]) == 1


def test_compose_publishes_on_loopback_only(root):
    ports = re.findall(r"ports:\n\s+- (\S+)", Path(root, "docker-compose.yml").read_text())
    assert [port.startswith("127.0.0.1:") for port in ports] == [True, True]


def test_schedules(http, docs):
    new = GO | {"name": "watch", "cron": "0 8 * * 1", "timezone": "UTC"}
    assert "never a path" in refused(http.post("/api/schedules", json=new | {"docs": docs}), 400)
    assert len(http.post("/api/schedules", json=new).json()["next"]) == 3
    assert http.post("/api/schedules/watch/pause").json()["paused"]
    assert not http.post("/api/schedules/watch/resume").json()["paused"]
    assert http.post("/api/schedules/watch/run").json()["runs"] == []
    assert [found["name"] for found in http.get("/api/schedules").json()] == ["watch"]
    assert http.delete("/api/schedules/watch").status_code == 204
    assert "no schedule" in refused(http.get("/api/schedules/watch"), 404)
