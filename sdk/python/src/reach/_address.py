"""Hub addresses."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlsplit


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_addresses(lists: str | Iterable[str]) -> list[Address]:
    """Parse comma-separated addresses, dropping blanks and repeats."""
    text = lists if isinstance(lists, str) else ",".join(lists)
    return list(dict.fromkeys(_parse(item.strip()) for item in text.split(",") if item.strip()))


def _parse(text: str) -> Address:
    """Clients always speak TLS, so a URL without a port means 443. A bare host means the hub's default."""
    if "@" in text:
        raise ValueError("a hub address cannot hold a user name or password; write host:port")
    invalid = ValueError(f"hub address {text!r} is not valid; write host:port, [ipv6]:port or wss://host:port")
    is_url = "://" in text
    try:
        url = urlsplit(text if is_url else "wss://" + text)
        host, port = (url.hostname or "").encode("idna").decode(), url.port
    except ValueError:
        raise invalid from None
    if not host or " " in host or port == 0 or url.scheme not in ("ws", "wss", "http", "https"):
        raise invalid
    return Address(host, port or (443 if is_url else 8080))
