"""One consistent set of credentials, checked as far as a client can."""

from __future__ import annotations

import base64
import hashlib
import itertools
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes

from ._address import Address, parse_addresses
from ._errors import CredentialsError

TOKEN, ROOTS, CERT, KEY, HUBS = "token", "ca.pem", "cert.pem", "key.pem", "hubs.json"
_SKEW = 300
_FORMAT = 1


class Identity:
    """The content of a credentials folder at one moment. It never changes."""

    def __init__(self, files: dict[str, bytes], paths: dict[str, Path]) -> None:
        self.files, self.paths = files, paths
        self.certificate: x509.Certificate | None = None
        self.hubs: list[Address] = []
        with self._reading(TOKEN) as data:
            self._read_token(data)
        with self._reading(ROOTS) as data:
            trusted = _certificates(data)
            self.roots = [cert for cert in trusted if kind_of(cert)]
            #: Ordinary CAs, which vouch for proxies and never for hubs.
            self.other_cas = [cert for cert in trusted if not kind_of(cert)]
        if self._binding:
            self._read_certificate()
        if HUBS in files:
            with self._reading(HUBS, "correct or remove it") as data:
                listed = json.loads(data)
                if listed["version"] != _FORMAT:
                    raise ValueError("its format needs a newer release")
                self.hubs = parse_addresses(listed["hubs"] or [])

    @property
    def half_life(self) -> float:
        """When the token or the certificate is half spent, whichever is first."""
        due = (self.issued + self.expires) / 2
        if cert := self.certificate:
            # A certificate starts early by the allowance for clocks.
            start = cert.not_valid_before_utc.timestamp() + _SKEW
            due = min(due, (start + cert.not_valid_after_utc.timestamp()) / 2)
        return due

    @property
    def fingerprints(self) -> list[str]:
        return [root.fingerprint(hashes.SHA256()).hex() for root in self.roots]

    @contextmanager
    def _reading(self, name: str, advice: str = "get new credentials with `reach auth issue`") -> Iterator[bytes]:
        """Blame a file for whatever goes wrong in the block."""
        if name not in self.files:
            raise CredentialsError(f"{self.paths[name]}: no such file; check the path, or {advice}")
        try:
            yield self.files[name]
        except (ValueError, LookupError, TypeError, UnsupportedAlgorithm) as error:
            raise CredentialsError(f"{self.paths[name]}: {error}; {advice}") from None

    def _read_token(self, data: bytes) -> None:
        try:
            (self.token,) = data.decode("ascii").split()
            _, payload, _ = self.token.split(".")
            claims = json.loads(base64.urlsafe_b64decode(payload + "=="))
            self.name: str = claims["sub"]
            self.region: str = claims["region"]
            self.issued: int = claims["iat"]
            self.expires: int = claims["exp"]
            self._binding: str | None = claims["cnf"]["spki#S256"] if "cnf" in claims else None
        except (ValueError, LookupError, TypeError):
            raise ValueError("it does not hold one Agent-Reach token on one line") from None
        if claims.get("ver") != _FORMAT:
            raise ValueError("its format needs a newer release")
        if not self._binding:
            _check_expiry("bearer token", self.expires)

    def _read_certificate(self) -> None:
        with self._reading(CERT) as data:
            chain = _certificates(data)
            if not any(_descends([*chain, root]) for root in self.roots):
                raise ValueError(f"it is not of the federation in {self.paths[ROOTS]}")
            _check_expiry("certificate", min(cert.not_valid_after_utc.timestamp() for cert in chain))
        self.certificate = chain[0]
        digest = _digest(chain[0].public_key())
        with self._reading(KEY, "both must come from the same folder") as data:
            if _digest(serialization.load_pem_private_key(data, None).public_key()) != digest:
                raise ValueError(f"it is not the key of {self.paths[CERT]}")
        with self._reading(TOKEN, "both must come from the same folder"):
            if self._binding != digest:
                raise ValueError(f"it was issued for another certificate than {self.paths[CERT]}")


def kind_of(cert: x509.Certificate) -> str | None:
    """Return what a federation's certificate claims to be: root, authority, hub or agent."""
    try:
        names = cert.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return None
    match [uri.split("/") for uri in names.get_values_for_type(x509.UniformResourceIdentifier)]:
        case [["reach:", "", _, "v1", kind, *_]]:
            return kind
    return None


def to_pem(certs: list[x509.Certificate]) -> str:
    return "".join(cert.public_bytes(serialization.Encoding.PEM).decode() for cert in certs)


def _certificates(data: bytes) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(data)
    except ValueError:
        raise ValueError("it holds no readable certificate") from None


def _descends(chain: list[x509.Certificate]) -> bool:
    try:
        for cert, issuer in itertools.pairwise(chain):
            cert.verify_directly_issued_by(issuer)
    except (ValueError, TypeError, InvalidSignature):
        return False
    return True


def _digest(key: PublicKeyTypes) -> str:
    der = key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return base64.urlsafe_b64encode(hashlib.sha256(der).digest()).rstrip(b"=").decode()


def _check_expiry(what: str, end: float) -> None:
    if time.time() > end + _SKEW:
        raise ValueError(f"the {what} expired at {time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(end))}")
