"""Finding, reading and updating a credentials folder."""

from __future__ import annotations

import codecs
import errno
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from ._errors import CredentialsError
from ._identity import CERT, HUBS, KEY, ROOTS, TOKEN, Identity, to_pem
from ._threads import log

StrPath = str | os.PathLike[str]
# EBUSY is what renaming over a bind-mounted file gives.
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)


class Credentials:
    """A folder, and the identity in use, which is ahead of a read-only folder."""

    def __init__(self, token_file: Path) -> None:
        self.folder = token_file.parent
        self._paths = {name: self.folder / name for name in (ROOTS, CERT, KEY, HUBS)} | {TOKEN: token_file}
        self._on_disk = self._read()
        self.identity = Identity(self._on_disk, self._paths)

    @classmethod
    def find(cls, creds: StrPath | None, token_file: StrPath | None) -> Credentials:
        """Load the first credentials that are named, never falling back from broken ones."""
        if creds and token_file:
            raise ValueError("give creds or token_file, not both")
        if not creds and not token_file:
            creds, token_file = os.environ.get("REACH_CREDS"), os.environ.get("REACH_TOKEN_FILE")
        if creds:
            path = Path(creds, TOKEN)
        elif token_file:
            path = Path(token_file)
        elif not (path := _dev_folder() / "creds" / TOKEN).parent.exists():
            raise CredentialsError(
                "no credentials found: pass creds=, set REACH_CREDS, or run `reach dev` for a local federation"
            )
        return cls(path.expanduser().absolute())

    def renewal(self) -> dict[str, Any]:
        """Return the params of reach.auth.renew."""
        return {"certificate": self.identity.files[CERT].decode(), "read_only": self._is_read_only()}

    def update(self, issued: dict[str, Any]) -> None:
        """Put a renewal in effect, and save it if the folder allows."""
        roots = issued.get("roots") and issued["roots"] + to_pem(self.identity.other_cas)
        # Roots go first: a certificate under a new root is useless without them.
        texts = {ROOTS: roots, CERT: issued.get("certificate"), TOKEN: issued.get("token")}
        changes = {name: text.encode() for name, text in texts.items() if text}
        self._adopt(self.identity.files | changes)
        try:
            for name, data in changes.items():
                if data != self._on_disk.get(name):
                    _replace(self._paths[name], data)
                    self._on_disk = self._on_disk | {name: data}
        except OSError as error:
            if error.errno not in _READ_ONLY:
                log.warning("the renewed credentials are in use but were not saved: %s", error)

    def reload(self) -> None:
        """Take up changed files. Unchanged ones do not undo a renewal that could not be saved."""
        on_disk = self._read()
        if on_disk == self._on_disk:
            return
        files = dict(on_disk)
        if on_disk.get(KEY) == self._on_disk.get(KEY):
            files |= {n: data for n, data in self.identity.files.items() if on_disk.get(n) == self._on_disk.get(n)}
        self._adopt(files)
        self._on_disk = on_disk

    def _adopt(self, files: dict[str, bytes]) -> None:
        new = Identity(files, self._paths)
        if (new.name, new.region) != (self.identity.name, self.identity.region):
            raise CredentialsError(
                f"{self._paths[TOKEN]} is now for {new.name}@{new.region}; restart to change identity"
            )
        self.identity = new

    def _read(self) -> dict[str, bytes]:
        files = {}
        for name, path in self._paths.items():
            try:
                files[name] = path.read_bytes().removeprefix(codecs.BOM_UTF8)
            except FileNotFoundError:
                continue
            except OSError as error:
                raise CredentialsError(f"{path}: {error.strerror}") from None
        return files

    def _is_read_only(self) -> bool:
        try:
            tempfile.TemporaryFile(dir=self.folder).close()
        except OSError:
            return True
        return False


def _replace(path: Path, data: bytes) -> None:
    """Replace a file in one step, so that replicas can share the folder."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}-")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _dev_folder() -> Path:
    """Return where `reach dev` keeps its state."""
    if folder := os.environ.get("REACH_DEV_DIR"):
        return Path(folder)
    home = os.environ.get("HOME")
    config = {
        "win32": os.environ.get("APPDATA"),
        "darwin": home and f"{home}/Library/Application Support",
    }.get(sys.platform, os.environ.get("XDG_CONFIG_HOME") or (home and f"{home}/.config"))
    return Path(config, "reach", "dev") if config else Path(".reach", "dev")
