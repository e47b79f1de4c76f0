"""The client and the command line, against `volcano-web up`."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3
import yaml

from tests.support.product import Product
from tests.web.manifests import job
from volcano_client import ApiError, Client, Unreachable, cli, commands
from volcano_client.terminal import coloured, plain


@pytest.fixture(scope="module")
def server():
    with Product("--empty") as product:
        yield product.url, product.token("operator", admin=True)


@pytest.fixture
def run(server, monkeypatch, capsys):
    """Gives the exit code and the two outputs."""
    monkeypatch.setenv("VOLCANO_WEB_URL", server[0])
    monkeypatch.setenv("VOLCANO_WEB_TOKEN", server[1])
    monkeypatch.delenv("VOLCANO_WEB_NAMESPACE", raising=False)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["volcano-web", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            cli.main()
        return exit.value.code, *capsys.readouterr()

    return run


def test_a_day_on_the_command_line(run, tmp_path, monkeypatch):
    file = tmp_path / "jobs.yaml"
    jobs = [
        job("greeter", "default", command="echo hello"),
        job("wrong\x1b[2J", "default"),
        job("huge", "default", gpus=1000),
    ]
    file.write_text(yaml.safe_dump_all(jobs))
    code, out, _ = run("submit", file, "--dry-run")
    assert code == 1
    assert out.startswith(
        "default/greeter (dry run)\n  It would start now.\ndefault/huge (dry run)\n  It can never run"
    )
    code, out, err = run("submit", file)
    assert (code, out) == (1, "default/greeter\ndefault/huge\n")
    assert err.startswith(r"default/wrong\x1b[2J: metadata.name: ")

    code, out, _ = run("logs", "-f", "greeter")
    assert (code, "hello" in out) == (0, True)
    assert run("wait", "default/greeter") == (0, "default/greeter Completed\n", "")
    assert run("wait", "huge", "--timeout", 0) == (4, "", "volcano-web: default/huge is still Pending\n")
    with monkeypatch.context() as impatient:
        impatient.setattr(commands, "_SILENT_SECONDS", 0)
        assert run("wait", "huge", "--timeout", 1)[2].startswith("default/huge waits. It can never run")
    assert "a pod asks for 1000 GPUs" in run("why", "huge")[1]
    assert "greeter-worker-0  Succeeded" in run("get", "greeter")[1]
    assert run("list", "--phase", "pending")[1].splitlines()[1].split()[:3] == ["default", "huge", "Pending"]
    assert run("cancel", "huge", "missing")[:2] == (1, "default/huge cancelled\n")
    code, out, _ = run("wait", "huge", "-o", "json")
    assert (code, json.loads(out)[0]["summary"]["phase"]) == (1, "Terminated")

    preset = ["--preset", "tensorflow", "--workers", 2, "-e", "A=b=c", "--wait", "-o", "json"]
    code, out, _ = run("submit", *preset, "--", "echo", "two words")
    [container] = json.loads(out)[0]["spec"]["tasks"][0]["template"]["spec"]["containers"]
    assert (code, container["command"][-1]) == (0, "echo 'two words'")
    assert container["env"] == [{"name": "A", "value": "b=c"}]


MISTAKES = {
    "no such job": (["get", "nothing"], 1, "There is no Job nothing"),
    "no such file": (["submit", "/no/such.yaml"], 2, "No such file"),
    "a path for a name": (["get", "default/.."], 2, "is not a name"),
    "an option that would be ignored": (["submit", "a.yaml", "--gpus", "2"], 2, "do not apply"),
    "a wrong parameter": (["submit", "--preset", "mpi", "--memory", "64", "--", "a"], 1, "memory: is too"),
}


@pytest.mark.parametrize(("arguments", "code", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named(run, arguments, code, words):
    answer = run(*arguments)
    assert (answer[0], words in answer[2]) == (code, True), answer


@contextmanager
def losing_answers(url, count):
    """A proxy that passes each request on, and hangs up on the first `count` answers."""
    losses = iter(range(count))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            answer = urllib3.request("POST", url + self.path, body=body, headers=dict(self.headers))
            if next(losses, None) is None:
                self.send_response(answer.status)
                self.end_headers()
                self.wfile.write(answer.data)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()


def test_lost_answers_make_no_second_job_and_lists_are_paged(server):
    url, token = server
    manifest = job(queue="default", gpus=1000) | {"metadata": {"generateName": "sweep-"}}
    with losing_answers(url, 1) as proxy, Client(proxy, token, "default") as client:
        results = client.submit_many([manifest] * 5)
    assert [result.replayed for result in results] == [True] * 5
    with losing_answers(url, 1) as proxy, pytest.raises(Unreachable):
        Client(proxy, token, "default").command("restart", results)

    with Client(url, token) as client:
        listed = client.jobs(search="sweep", page_size=2)
        assert sorted(each.name for each in listed) == sorted(result.name for result in results)
        with pytest.raises(ApiError) as refusal:
            client.submit(job(queue="default", replicas=-1))
    assert (refusal.value.status, refusal.value.errors[0].field) == (400, "spec.tasks[0].replicas")


def test_text_cannot_command_the_terminal():
    assert plain("a\x1b]0;b\x07\n\u202eé") == r"a\x1b]0;b\x07\n\u202eé"
    assert coloured("\x1b[31mred\r\n\x1b]52;c\x9b") == "\x1b[31mred\r\n" + r"\x1b]52;c\x9b"


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "volcano_web", "submit", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert [name for name in ("django", "urllib3", "msgspec", "volcano_core") if name in imports] == []
