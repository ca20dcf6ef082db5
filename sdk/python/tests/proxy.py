"""A proxy that ends TLS, cuts idle connections and can refuse WebSocket."""

import asyncio
import contextlib
import datetime
import ipaddress
import ssl

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from reach._threads import LoopThread

IDLE_SECONDS = 2


class Proxy:
    def __init__(self, hub, ca_file, folder):
        self.allows_upgrade = False
        self.upgrades, self.polls_closed, self.pongs = 0, 0, 0
        self._hub, self._writers = hub.rsplit(":", 1), set()
        self._upstream = ssl.create_default_context(cafile=ca_file)
        self._upstream.check_hostname = False
        self.certificate, key = _self_signed()
        (folder / "proxy.pem").write_bytes(self.certificate + key)
        front = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        front.load_cert_chain(folder / "proxy.pem")
        self._thread = LoopThread("proxy")
        self._server = self._thread.submit(asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=front)).result()
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def cut(self):
        self._thread.post(lambda: [writer.transport.abort() for writer in self._writers])

    def close(self):
        self._thread.post(self._server.close)
        self.cut()
        self._thread.stop()

    async def _serve(self, reader, writer):
        self._writers.add(writer)
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            head = await reader.readuntil(b"\r\n\r\n")
            if head.startswith(b"GET /ws"):
                if not self.allows_upgrade:
                    writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
                    return
                self.upgrades += 1
            hub_reader, hub_writer = await asyncio.open_connection(*self._hub, ssl=self._upstream)
            self._writers.add(hub_writer)
            hub_writer.write(head)
            await asyncio.gather(self._pipe(reader, hub_writer), self._pipe(hub_reader, writer))

    async def _pipe(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.TimeoutError):
            while data := await asyncio.wait_for(reader.read(1 << 16), IDLE_SECONDS):
                self.polls_closed += data.startswith(b"DELETE /poll/")
                self.pongs += data == b"\x8a\x00"
                writer.write(data)


def _self_signed():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.timezone.utc)
    name, day = x509.Name.from_rfc4514_string("CN=proxy"), datetime.timedelta(days=1)
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(hosts, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    return certificate.public_bytes(pem), key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
