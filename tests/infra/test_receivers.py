"""The guard on webhooks' URLs. Only receivers that these tests start are ever connected to."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address, ip_network

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hitherto.infra import receivers
from hitherto.infra.receivers import is_allowed, post
from hitherto.settings import Settings
from hitherto.wire.errors import HithertoError
from tests.support.receiver import Receiver

OWN = [ip_network("127.0.0.1/32")]
NOT_PUBLIC = """0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.255.0.9 168.63.129.16 169.254.169.254 172.16.0.1
    172.31.255.255 192.0.0.8 192.0.2.1 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1
    ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::ffff:169.254.169.254 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 100::1
    2001::1 2001:db8::1 2002:7f00:1::1 fc00::1 fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff0e::1""".split()
PUBLIC = "1.2.3.4 100.128.0.1 172.32.0.1 2600::1 ::ffff:1.2.3.4 64:ff9b::1.2.3.4".split()


def test_only_public_addresses_are_allowed_unless_their_range_is_listed():
    assert [text for text in NOT_PUBLIC + PUBLIC if is_allowed(ip_address(text))] == PUBLIC
    listed = Settings.load({"HITHERTO_WEBHOOK_NETWORKS": "10.0.0.0/24, fc00::/8"}).load_webhook_networks()
    allowed = [text for text in NOT_PUBLIC if is_allowed(ip_address(text), listed)]
    assert allowed == ["10.0.0.1", "::ffff:10.0.0.1", "64:ff9b::10.0.0.1", "fc00::1"]
    with pytest.raises(HithertoError, match="HITHERTO_WEBHOOK_NETWORKS must read like"):
        Settings.load({"HITHERTO_WEBHOOK_NETWORKS": "intranet"})


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433", "127.1"])
async def test_loopback_is_refused_however_it_is_written(host):
    with Receiver() as receiver:
        answer = await post(f"http://{host}:{receiver.port}/", b"{}", {}, [])
        assert "loopback, private or link-local" in answer.error and not receiver.requests


async def test_neither_a_redirect_nor_a_proxy_is_followed(monkeypatch):
    with Receiver() as receiver, Receiver() as other:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{other.port}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        receiver.answer = lambda: (307, {"Location": other.url})
        answer = await post(receiver.url, b"{}", {}, OWN)
        assert answer.status == 307 and "redirects are not followed" in answer.error
        assert len(receiver.requests) == 1 and not other.requests


async def test_the_connection_goes_to_the_address_that_was_checked():
    """Both receivers have one port. The name leads to the first, and the check has passed only the second."""

    async def checked(*_):
        return ["127.0.0.2"]

    with Receiver() as named, Receiver("127.0.0.2", port=named.port) as allowed, pytest.MonkeyPatch.context() as patch:
        patch.setattr(receivers, "allowed_addresses", checked)
        assert (await post(f"http://localhost:{named.port}/", b"{}", {}, OWN)).status == 204
        assert not named.requests and allowed.requests[0][0]["host"] == f"localhost:{named.port}"


def certificate_for(name, path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    signed = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + signed.public_bytes(pem))
    return path


async def test_a_certificate_is_checked_against_the_name_in_the_url(tmp_path, monkeypatch):
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(path := certificate_for("localhost", tmp_path / "own.pem"))
    with Receiver(tls=serving) as receiver:
        named = f"https://localhost:{receiver.port}/"
        assert "certificate is not trusted" in (await post(named, b"{}", {}, OWN)).error
        monkeypatch.setattr(receivers, "_tls", lambda: ssl.create_default_context(cafile=path))
        assert "certificate is not trusted" in (await post(f"https://127.0.0.1:{receiver.port}/", b"", {}, OWN)).error
        assert await post(named, b"{}", {}, OWN) == receivers.Answer(204)
