import json
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import hitherto
from hitherto.embedded import folder, keeper
from tests.support.api import Api, claim, observation
from tests.support.deployment import HITHERTO, OPERATOR_KEY, clean_environment, eventually, free_port
from tests.support.embedded import family, have_ended, serving


def failing_serve(*arguments, environment=()):
    command = [*HITHERTO, "serve", *map(str, arguments)]
    done = subprocess.run(command, env=clean_environment() | dict(environment), capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    return done.stderr


async def test_it_keeps_data_and_clients_and_leaves_no_process_however_it_ends(tmp_path):
    for turn, ending in enumerate([signal.SIGINT, signal.SIGKILL, signal.SIGTERM]):
        with serving(tmp_path / "data") as server:
            space = Api(server.url, space="s")
            if turn == 0:
                space.create(space="s")
                blocking, awaited = hitherto.connect(tmp_path / "data"), await hitherto.connect_async(tmp_path / "data")
            assert blocking.execute("s", "inspect") == await awaited.execute("s", "inspect")
            space.call("observe", observation(claim(f"c{turn}")), headers={"Prefer": "respond-async"})
            assert len(space.ids()) == turn + 1
            children = family(server)
            assert {"postgres", "valkey-server"} <= {child.name() for child in children}
            server.send_signal(ending)
            server.wait(60)
            eventually(lambda children=children: have_ended(children))
            assert "Traceback" not in server.log.read_text()
    blocking.close()
    await awaited.aclose()


def test_keyless_requests_must_come_from_this_machine_and_end_with_the_first_key(tmp_path):
    with serving(tmp_path / "data") as server:
        local = Api(server.url)
        local.create(space="s")
        assert "need no key" in server.log.read_text()
        for header in [{"Host": "example.com"}, {"Origin": "http://example.com"}, {"X-Forwarded-For": "10.0.0.1"}]:
            assert local.refused("spaces", headers=header)["status"] == 401
        assert "in use by process" in failing_serve("--port", 0, "--data-dir", tmp_path / "data")
        next(child for child in family(server) if child.name() == "postgres").kill()
        eventually(lambda: local.send("spaces").status_code == 503)
        eventually(lambda: local.send("spaces").status_code == 200)
    with serving(tmp_path / "data", operator_key=OPERATOR_KEY) as server:
        assert Api(server.url).refused("spaces")["status"] == 401
        key = Api(server.url, tenant="local").new_key().key
    with serving(tmp_path / "data") as server:
        assert Api(server.url).refused("spaces")["status"] == 401
        assert Api(server.url, key).spaces()["items"][0]["space"] == "s"


def test_a_taken_port_is_explained(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in failing_serve("--port", taken.getsockname()[1], "--data-dir", tmp_path)


@pytest.mark.timeout(120)
def test_a_failed_download_is_explained(tmp_path):
    nowhere = {"HTTPS_PROXY": f"http://127.0.0.1:{free_port()}", "HITHERTO_CACHE_DIR": str(tmp_path / "cache")}
    assert "download from conda-forge failed" in failing_serve("--port", 0, "--data-dir", tmp_path, environment=nowhere)


def test_a_stack_never_seems_gone_while_it_announces_itself(tmp_path):
    with folder.claim(tmp_path) as lock, ThreadPoolExecutor(1) as pool:
        announcing = pool.submit(lambda: [folder.announce(lock, api=str(n)) for n in range(500)])
        while not announcing.done():
            assert folder.running(tmp_path)
        assert folder.running(tmp_path)["api"] == "499"
    assert folder.running(tmp_path) is None


def test_a_kept_program_takes_its_children_with_it_when_it_dies_or_is_stopped(tmp_path):
    log = tmp_path / "log"
    log.touch()
    forks = ["sh", "-c", "sleep 60 & echo $!; wait"]
    program = {"name": "forks", "command": forks, "folder": "/", "log": str(log), "stop_signal": signal.SIGKILL}

    def child(turn):
        eventually(lambda: log.read_text().count("\n") > turn)
        return psutil.Process(int(log.read_text().split()[turn]))

    command = [sys.executable, keeper.__file__, tmp_path / "run"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as kept:
        print(json.dumps(program), file=kept.stdin, flush=True)
        (first := child(0)).parent().kill()
        second = child(1)
    eventually(lambda: have_ended([first, second]), 10)
