"""Where an installation keeps its state. Standard library only: it runs before Django can."""

import hashlib
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

PROJECT_ROOT = Path(__file__).resolve().parent.parent
IS_CHECKOUT = (PROJECT_ROOT / "run").is_file()  # and not installed from a wheel
COMMAND = "./run" if IS_CHECKOUT else "geoloc"
ASSETS_ROOT = PROJECT_ROOT if IS_CHECKOUT else PROJECT_ROOT / "geoloc_site"
LONGEST_SOCKET_FOLDER = 75  # the kernel allows about 104 bytes for a socket's whole path


class StartupError(Exception):
    """Something that keeps Geoloc from starting, as a sentence with its fix."""


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def from_environment(cls) -> "Home":
        default = (PROJECT_ROOT if IS_CHECKOUT else Path.home()) / ".geoloc"
        return cls(Path(os.environ.get("GEOLOC_HOME") or default).expanduser().resolve())

    def folder(self, name: str) -> Path:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.root / name).mkdir(mode=0o700, exist_ok=True)
        return self.root / name

    @property
    def sockets(self) -> Path:
        """Private, since whoever reaches a socket is trusted."""
        if len(os.fsencode(self.root / "sockets")) <= LONGEST_SOCKET_FOLDER:
            return self.folder("sockets")
        digest = hashlib.sha256(os.fsencode(self.root)).hexdigest()[:16]
        folder = Path(tempfile.gettempdir(), f"geoloc-{digest}")
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.lstat().st_uid != os.geteuid():
            raise StartupError(f"{folder} belongs to another user. Choose a shorter GEOLOC_HOME.")
        return folder

    @property
    def database_url(self) -> str:
        return f"postgis://geoloc@{quote(str(self.sockets / 'postgres'), safe='')}/geoloc"

    @property
    def broker_url(self) -> str:
        return f"redis+socket://{quote(str(self.sockets / 'redis'))}"

    def remember_url(self, url: str) -> None:
        with suppress(OSError):  # a full disk must not keep the site from starting
            (self.root / "url").write_text(url)

    def last_url(self) -> str:
        """Where the site last ran, if it has."""
        path = self.root / "url"
        return path.read_text() if path.exists() else ""

    def secret_key(self) -> str:
        path = self.folder("secrets") / "secret_key"
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                with suppress(FileExistsError):  # another process was first, and its key stands
                    path.hardlink_to(draft.name)
        return path.read_text()
