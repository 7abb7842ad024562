"""Workers on a broker behind TLS, however their processes start, and what the commands say about a deployment."""

import asyncio
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from kombu.exceptions import OperationalError

from hitherto.cli.running import backup
from hitherto.infra.bell import JOBS, WORK, celery_app
from hitherto.infra.broker import Broker, read_url
from hitherto.wire.errors import HithertoError
from hitherto_workers import tasks
from tests.support.api import claim, new_tenant, observation
from tests.support.deployment import eventually, free_port, programs
from tests.support.doctor import findings
from tests.support.machine import certify


def ask(url, question):
    async def run():
        broker = Broker(url, timeout=30)
        try:
            return await question(broker)
        finally:
            await broker.close()

    return asyncio.run(run())


@pytest.fixture
def tls(tmp_path):
    """The URL of a broker, and the option that trusts its certificate."""
    port, key, certificate = free_port(), tmp_path / "key", tmp_path / "certificate"
    subprocess.run(certify(key, certificate), check=True, capture_output=True)
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no --loglevel nothing".split()
    files = ["--tls-cert-file", certificate, "--tls-key-file", key, "--save", ""]
    with subprocess.Popen([programs() / "valkey-server", *options, *files], cwd=tmp_path) as server:
        try:
            url, trust = f"rediss://127.0.0.1:{port}/0", f"ssl_ca_certs={certificate}"
            eventually(lambda: ask(f"{url}?{trust}", Broker.answers))
            yield url, trust
        finally:
            server.terminate()


def test_a_brokers_certificate_and_name_are_verified_unless_the_url_says_not_to(tls, service):
    url, trust = tls
    for refused in (url, f"{url.replace('127.0.0.1', 'localhost')}?{trust}"):
        assert not ask(refused, Broker.answers)
        with celery_app(refused) as app, pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            app.connection_for_write().ensure_connection(max_retries=0)
    for options in (trust, f"{trust}&ssl_cert_reqs=CERT_REQUIRED", "ssl_cert_reqs=CERT_NONE"):
        assert ask(f"{url}?{options}", lambda broker: broker.seconds_to_wait(1, 0)) > 0
        with celery_app(f"{url}?{options}") as app:
            app.send_task(WORK, (JOBS,))
    assert "ssl_ca_certs=FILE" in findings(**service.settings | {"broker_url": url})
    assert "not fully checked" in findings(**service.settings | {"broker_url": f"{url}?ssl_cert_reqs=none"})


@pytest.mark.parametrize(
    ("url", "named"),
    [
        ("rediss://127.0.0.1?ssl_cert_reqs=yes", "ssl_cert_reqs"),
        ("redis://127.0.0.1?ssl_cert_reqs=required", "rediss://"),
        ("rediss://127.0.0.1?tls=1", "'tls'"),
    ],
)
def test_a_bad_option_of_the_broker_is_named(url, named):
    with pytest.raises(HithertoError, match=named):
        read_url(url)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_jobs_run_however_processes_start(deployment, tls, method):
    deployment.settings["broker_url"] = "?".join(tls)
    deployment.start("hitherto_workers", "--start-method", method, "--concurrency", "1", program=[sys.executable, "-m"])
    deployment.start_api()
    space = new_tenant(deployment.url).new_space()
    space.call("observe", observation(claim("a")), headers={"Prefer": "respond-async"})
    space.load([observation(claim("b"))])
    assert set(space.ids()) == {"a", "b"}
    eventually(lambda: space.request("GET", "/readyz").json()["workers"])


def test_a_worker_whose_tasks_fail_gives_no_sign_of_life(deployment, tls):
    url = deployment.settings["broker_url"] = "?".join(tls)
    broken = (
        "from hitherto_workers import __main__, tasks; tasks._process = None; __main__.main(['--start-method=fork'])"
    )
    deployment.start("-c", broken, program=[sys.executable])
    eventually(lambda: "TypeError" in (deployment.logs / "-c.log").read_text())
    assert not ask(url, lambda broker: broker.is_served(JOBS))


def test_doctor_and_backup_say_what_they_make_of_a_servers_url(service, tmp_path):
    eventually(lambda: "FAIL" not in findings(service.url, data_dir=str(tmp_path)))
    assert f"looking at {service.url}, as HITHERTO_URL" in findings(service.url, data_dir=str(tmp_path))
    assert "FAIL it does not answer" in findings(f"http://127.0.0.1:{free_port()}", data_dir=str(tmp_path))
    environment = {"HITHERTO_URL": service.url, "HITHERTO_DATA_DIR": str(tmp_path), "HITHERTO_DATABASE_URL": None}
    refused = CliRunner().invoke(backup, [str(tmp_path / "backup")], env=environment)
    assert refused.exit_code == 2 and f"HITHERTO_URL names {service.url}" in refused.output
    assert not list(tmp_path.iterdir())


async def test_the_sign_of_life_ends_though_its_cancellation_was_swallowed(monkeypatch):
    """The task waits for that end, so the worker would run no further job, and still look well."""
    signs = []

    async def report_alive(queue):
        signs.append(queue)
        assert len(signs) == 1
        asyncio.current_task().cancel()
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(0)

    monkeypatch.setattr(tasks, "ALIVE_SECONDS", 0)
    await asyncio.create_task(tasks._stay_alive(SimpleNamespace(report_alive=report_alive), "jobs"))
    assert signs == ["jobs"]
