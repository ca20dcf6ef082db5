"""TLS connections to servers that have proved to be hubs."""

from __future__ import annotations

import asyncio
import ssl
import tempfile
from pathlib import Path

from cryptography import x509

from ._address import Address
from ._credentials import Credentials
from ._errors import Unauthenticated
from ._identity import CERT, KEY, ROOTS, Identity, kind_of, to_pem

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
# The second name asks a hub for its own certificate rather than a public one.
_ALPN = ["http/1.1", "reach-federation"]
_BUFFER_BYTES = 1 << 20


class Dialer:
    """Dials with the certificate and the roots of the moment."""

    def __init__(self, credentials: Credentials) -> None:
        self.credentials = credentials
        self._identity: Identity | None = None
        self._contexts: dict[bool, ssl.SSLContext] = {}
        self._proxies: set[Address] = set()

    def authorization(self) -> tuple[str, str]:
        return "Authorization", f"Bearer {self.credentials.identity.token}"

    async def dial(self, address: Address) -> Streams:
        """Connect to a hub under any name or, as a bearer identity, to a proxy under its own."""
        identity = self.credentials.identity
        proxy_first = address in self._proxies
        for proxy in [False] if identity.certificate else [proxy_first, not proxy_first]:
            try:
                reader, writer = await asyncio.open_connection(*address, ssl=self._context(proxy), limit=_BUFFER_BYTES)
            except ssl.SSLCertVerificationError as error:
                cause = error.verify_message
                continue
            except ssl.SSLError as error:
                if error.reason == "WRONG_VERSION_NUMBER":
                    raise ConnectionError("that port does not speak TLS: use the hub's API port") from None
                raise
            leaf = x509.load_der_x509_certificate(writer.get_extra_info("ssl_object").getpeercert(binary_form=True))
            if kind_of(leaf) == (None if proxy else "hub"):
                (self._proxies.add if proxy else self._proxies.discard)(address)
                return reader, writer
            writer.transport.abort()
            cause = "its certificate is not a hub's"
        raise Unauthenticated(
            f"the server is not a trusted hub according to {identity.paths[ROOTS]}: {cause}; check the address, the "
            "clock, and that the credentials are for its federation (a proxy that ends TLS needs a bearer identity)"
        )

    def _context(self, proxy: bool) -> ssl.SSLContext:
        if (identity := self.credentials.identity) is not self._identity:
            self._identity, self._contexts = identity, {}
        if proxy not in self._contexts:
            self._contexts[proxy] = _new_context(identity, proxy)
        return self._contexts[proxy]


def _new_context(identity: Identity, proxy: bool) -> ssl.SSLContext:
    """The two kinds share no CA, so neither a proxy's passes as a hub's nor the reverse."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(_ALPN)
    context.check_hostname = proxy
    if proxy:
        context.load_default_certs()
    if trusted := identity.other_cas if proxy else identity.roots:
        context.load_verify_locations(cadata=to_pem(trusted))
    if identity.certificate:
        _load_certificate(context, identity)
    return context


def _load_certificate(context: ssl.SSLContext, identity: Identity) -> None:
    """The ssl module reads only files, so a certificate that was renewed in memory needs one."""
    saved, key = identity.paths[CERT], identity.paths[KEY]
    if saved.exists() and saved.read_bytes() == identity.files[CERT]:
        context.load_cert_chain(saved, key)
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, CERT)
        copy.write_bytes(identity.files[CERT])
        context.load_cert_chain(copy, key)
