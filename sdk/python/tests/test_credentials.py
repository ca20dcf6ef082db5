import errno
import os
import shutil
import time

import pytest
from harness import until

import reach
from reach._address import parse_addresses


def test_addresses():
    parsed = parse_addresses(["a, b:1,,wss://c/ws", "http://[::1]:2", "a:8080"])
    assert list(map(str, parsed)) == ["a:8080", "b:1", "c:443", "[::1]:2"]
    for bad in ("ftp://a", "a:0", "a:x", "::1", "user:secret@a"):
        with pytest.raises(ValueError, match="host:port") as caught:
            parse_addresses(bad)
        assert "secret" not in str(caught.value)


def test_credentials_are_found_and_read_as_people_save_them(region, connect, monkeypatch, tmp_path):
    with pytest.raises(reach.CredentialsError, match="reach dev"):
        connect()
    dev = shutil.copytree(region.issue(), tmp_path / "dev" / "creds")
    for file in dev.iterdir():
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert isinstance(connect().blocking.list(), list)

    other = region.issue()
    monkeypatch.setenv("REACH_TOKEN_FILE", str((other / "token").rename(other / "jwt")))
    assert connect().name == other.name
    assert connect(hub_addr=region.hubs[0].api, node_id="n", token_file=dev / "token").name != other.name


@pytest.mark.parametrize("name", ["token", "ca.pem", "cert.pem", "key.pem"])
def test_a_bad_file_is_named_at_once(region, private, name):
    creds, foreign = region.issue(), private(1).admin
    for spoil in (lambda path: shutil.copy(foreign / name, path), lambda path: path.write_text("x"), os.remove):
        spoil(creds / name)
        with pytest.raises(reach.CredentialsError, match=str(creds / name)):
            reach.ReachClient(creds=creds)


def test_expired_credentials_are_named_at_once(region, monkeypatch):
    folders, later = {"cert.pem": region.issue(), "token": region.issue("--bearer")}, time.time() + 400 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    for name, creds in folders.items():
        with pytest.raises(reach.CredentialsError, match=f"{name}.*expired"):
            reach.ReachClient(creds=creds)


def test_a_foreign_hub_and_a_revoked_identity_are_not_timeouts(region, private, connect):
    with pytest.raises(reach.Unauthenticated, match=r"ca\.pem"):
        connect(private(1).admin, hub_addr=region.hubs[0].api).start()
    creds = region.issue()
    region.cli("auth", "revoke", creds.name)
    with pytest.raises(reach.Unauthenticated, match="revoked"):
        connect(creds).blocking.list()


def test_renewal_and_rotation_with_writable_and_read_only_folders(private, connect, monkeypatch):
    region = private(1, "token_ttl: 2s\n").start()
    idle, writable, read_only = region.issue(), region.issue(), region.issue()
    replace = os.replace

    def replace_unless_mounted(source, target):
        if target.parent == read_only:
            raise OSError(errno.EROFS, "read-only file system")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_mounted)
    agent, caller = connect(writable), connect(read_only)
    before = {path: path.read_bytes() for folder in (writable, read_only) for path in folder.iterdir()}

    @agent.register(acl=["*"])
    def ping() -> str:
        return "pong"

    agent.start()
    tokens = set()

    def renewed_often():
        assert caller.blocking.invoke(agent.name, "ping") == "pong"
        tokens.add((writable / "token").read_text())
        return len(tokens) > 3

    until(renewed_often)
    assert connect(idle).blocking.invoke(agent.name, "ping") == "pong"

    region.cli("ca", "rotate", "--dir", region.folder)
    region.cli("ca", "rotate", "--dir", region.folder, "--finish", "--force")
    region.stop()
    region.start()
    agent.start()
    assert caller.blocking.invoke(agent.name, "ping") == "pong"
    changed = {path for path, data in before.items() if path.read_bytes() != data}
    assert changed == {writable / name for name in ("token", "cert.pem", "ca.pem")}
