"""pip's settings hold for cuwheel's own requests."""

import base64
import json
import ssl
import sys
import time

import pytest
import trustme

from tests.support.channels import SimpleIndex
from tests.support.pipelines import linux_only, pure_wheel
from tests.support.server import Reply


@pytest.fixture
def app(dist):
    """A manifest whose dependency has to come from the package index."""
    dist.add(requires=["helper"])
    return dist


@pytest.fixture
def secure(publish, public, tmp_path, monkeypatch):
    """`secure()` serves the package index by TLS, and returns the authority that signed its certificate."""

    def start(*, asks_for_certificate=False):
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        if asks_for_certificate:
            authority.configure_trust(context)
            context.verify_mode = ssl.CERT_REQUIRED
        index = publish(lambda: SimpleIndex(tls=context), pure_wheel(tmp_path, "helper"))
        monkeypatch.setenv("PIP_INDEX_URL", index.source)
        return authority

    return start


def demand_password(index, credentials):
    header = f"Basic {base64.b64encode(credentials.encode()).decode()}"
    index.fault = lambda request: request.headers.get("Authorization") != header and Reply(401)


@pytest.mark.parametrize("where", ["setting", "file"])
def test_a_trusted_host(where, secure, app, install, tmp_path, monkeypatch):
    secure()
    (file := tmp_path / "r.txt").write_text("--trusted-host other.example")
    assert "certificate is not trusted" in install(app, "-r", file, status=5).err
    file.write_text("--trusted-host 127.0.0.1" * (where == "file"))
    monkeypatch.setenv("PIP_TRUSTED_HOST", "127.0.0.1" * (where == "setting"))
    assert "Warning" not in install(app, "-r", file).err


def test_a_client_certificate(secure, app, install, tmp_path, monkeypatch):
    authority = secure(asks_for_certificate=True)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    authority.issue_cert("client.example").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "client.pem"
    )
    monkeypatch.setenv("PIP_CERT", str(tmp_path / "authority.pem"))
    install(app, status=5)
    monkeypatch.setenv("PIP_CLIENT_CERT", str(tmp_path / "client.pem"))
    install(app)


def test_a_proxy_and_plain_http(public, app, install, env, monkeypatch):
    public.offer("helper")
    monkeypatch.setenv("PIP_INDEX_URL", "http://index.example/simple")
    monkeypatch.setenv("PIP_PROXY", public.url)
    assert ("plain http" in install(app, status=5).err, public.requests) == (True, [])
    monkeypatch.setenv("PIP_TRUSTED_HOST", "index.example")
    install(app)
    assert {request.headers["Host"] for request in public.requests} == {"index.example"}


@pytest.mark.parametrize("is_exempt", [False, True])
def test_no_proxy_exempts_a_host(is_exempt, public, server, app, install, monkeypatch):
    public.offer("helper")
    monkeypatch.setenv("PIP_PROXY", server.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1" if is_exempt else "other.example")
    install(app, status=0 if is_exempt else 3)
    assert (bool(public.requests), bool(server.requests)) == (is_exempt, not is_exempt)


def test_a_longer_timeout(public, app, install, monkeypatch):
    public.offer("helper")
    monkeypatch.setattr("cuwheel.fetch.client.TIMEOUT", (15, 0.001))
    public.fault = lambda _: time.sleep(0.1)
    monkeypatch.setenv("PIP_TIMEOUT", "30")
    install(app)


def test_a_token_as_the_user_name(public, app, install, monkeypatch):
    public.offer("helper")
    demand_password(public, "TOKEN:")
    monkeypatch.setenv("PIP_INDEX_URL", public.source.replace("//", "//TOKEN@"))
    install(app)


@linux_only
@pytest.mark.parametrize("provider", ["subprocess", "import"])
def test_a_keyring(provider, public, app, install, env, monkeypatch):
    public.offer("helper")
    demand_password(public, "me:secret")
    answer = json.dumps({"username": "me", "password": "secret"})
    script = f"import sys\nassert sys.argv[3:] == ['get', '{public.source}/']\nprint({answer!r})"
    (keyring := env.scripts / "keyring").write_text(f"#!{sys.executable}\n{script}")
    keyring.chmod(0o755)
    install(app, status=5)
    monkeypatch.setenv("PIP_KEYRING_PROVIDER", provider)
    install(app)


@pytest.mark.parametrize(
    ("name", "value", "version"),
    [("PRE", "0", "2.0"), ("PRE", "1", "3.0rc1"), ("UPLOADED_PRIOR_TO", "2022-01-01", "1.0")],
)
def test_which_releases_count(name, value, version, public, app, install, env, monkeypatch):
    for each in ("1.0", "2.0", "3.0rc1"):
        public.offer("helper", each)
    public._attribute = lambda entry: f' data-upload-time="202{entry["name"][7]}-06-01T00:00:00.12345Z"'
    monkeypatch.setenv(f"PIP_{name}", value)
    install(app)
    assert env.installed()["helper"] == version
