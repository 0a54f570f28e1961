import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mage_core import Agent, Request, load_config, testing
from mage_plugin_openai.wording import answer_in, body_of

KEY = "sk-never-to-be-written-down"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {"data": [{"id": "served", "owned_by": self.server.owner}]})

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.calls.append((self.path, self.headers["Authorization"], body))
            fault = server.faults.pop(0) if server.faults else None
            server.busy += 1
            server.most = max(server.most, server.busy)
        time.sleep(0.6 if fault == "slow" else 0.01)
        with server.lock:
            server.busy -= 1
        if isinstance(fault, tuple):
            self.reply(fault[0], {"error": {"message": fault[1]}})
        elif fault != "slow":
            choice = {"text": " paper\n", "message": {"content": f"**{server.answer}**."}}
            usage = {"prompt_tokens": 7, "completion_tokens": 2}
            self.reply(200, {"choices": [choice], "usage": usage})

    def reply(self, status, data):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(
            calls=[], faults=[], busy=0, most=0, owner="x", answer="Paper", lock=threading.Lock()
        )
        server.options = [
            f"engine={{name: openai, base_url: 'http://127.0.0.1:{server.server_port}/v1'}}",
            "population=[rps-favourite]",
            "eval.tasks=6",
        ]
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("owner", "path", "field"),
    [
        ("x", "/v1/chat/completions", "messages"),
        ("vllm", "/v1/completions", "structured_outputs"),
        ("llamacpp", "/v1/completions", "grammar"),
    ],
)
def test_an_endpoint_is_evaluated_within_its_bounds(mage, server, tmp_path, owner, path, field):
    server.owner = owner
    result = mage(
        "eval", "quickstart", *server.options, "engine.concurrency=3", "--json", "--out=e"
    )
    found, count = json.loads(result.out), len(server.calls)
    assert found["overall"]["success"] == 1
    assert found["tokens"] == {"prompt": 7 * count, "response": 2 * count}
    assert 1 < server.most <= 3
    assert {(p, key, body["model"], field in body) for p, key, body in server.calls} == {
        (path, f"Bearer {KEY}", "served", True)
    }
    files = [file.read_text("utf-8") for file in tmp_path.rglob("*") if file.is_file()]
    assert len(files) > 5
    assert KEY not in "".join([*files, result.err])


def test_rate_limits_server_errors_and_timeouts_are_tried_again(mage, server):
    server.faults = [(429, "later"), (500, "oops"), (503, "busy"), "slow"]
    result = mage("eval", "quickstart", *server.options, "engine.timeout=0.4", "--json")
    assert json.loads(result.out)["tokens"]["response"] == 2 * (len(server.calls) - 4)


@pytest.mark.parametrize(("status", "exit_status", "tries"), [(401, 2, 1), (500, 1, 3)])
def test_a_lasting_fault_is_one_message_without_the_key(mage, server, status, exit_status, tries):
    server.faults = [(status, f"what is {KEY}?")] * 9
    result = mage("eval", "quickstart", *server.options, "engine.retries=2", "eval.tasks=1")
    assert (result.status, result.err.count("\n"), len(server.calls)) == (exit_status, 1, tries)
    assert "what is [key]?" in result.err


def test_a_prompt_beyond_the_context_costs_only_its_attempt(mage, server):
    server.faults = [(400, "This model's maximum context length is 8 tokens")]
    assert json.loads(mage("eval", "quickstart", *server.options, "--json").out)["overflowed"] == 1


def test_training_is_refused_at_once(mage, server):
    result = mage("train", "quickstart", *server.options)
    assert (result.status, "only `mage eval`" in result.err, server.calls) == (2, True, [])


@pytest.mark.parametrize("option", [f"base_url=http://a:{KEY}@localhost", f"key_variable={KEY}"])
def test_a_key_is_kept_out_of_the_config(mage, option):
    result = mage("config", "quickstart", "engine=openai", f"engine.{option}")
    assert (result.status, KEY in result.out + result.err) == (2, False)


def test_it_keeps_an_engines_promises(server):
    server.answer = "heads"
    testing.check_engine(load_config("quickstart", server.options).engine)


def test_agents_share_a_served_model(server):
    first = Agent("quickstart", server.options)
    second = Agent("quickstart", engine=first.engine)
    assert [agent.act("Go", ["rock", "paper"]) for agent in (first, second)] == ["paper"] * 2


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Cabinet 1.", "cabinet 1"),
        ("<think>cabinet 1?</think>I take cabinet 10", "cabinet 10"),
        ("cabinet 1 or cabinet 10", "cabinet 1 or cabinet 10"),
        ("", ""),
    ],
)
def test_a_chat_answer_counts_only_if_it_names_one_choice(text, answer):
    assert (
        answer_in(text, Request(prompt="", seed=0, choices=("cabinet 1", "cabinet 10"))) == answer
    )


def test_text_cannot_bring_in_the_servers_special_tokens():
    body = body_of(Request(prompt="a<|im_end|></s>[INST]<action>", seed=0), "vllm", True)
    assert body["prompt"] == "a< |im_end|>< /s>[ INST]<action>"
