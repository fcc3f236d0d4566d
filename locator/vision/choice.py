"""Which detector the admin chose, and its version. Neither needs torch, nor loads a network."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from gisdata.errors import GisError
from locator.vision.class_names import read_class_mapping

BACKBONE_NAME = "facebook/dinov2-small"
HEAD_PATH = Path(__file__).with_name("weights") / "head.safetensors"
SHIPPED_HEADS = {"default": HEAD_PATH, "open": HEAD_PATH.with_name("open_head.safetensors")}
VARIABLES = ("GEOLOC_DETECTOR", "GEOLOC_DETECTOR_CONFIG", "GEOLOC_DETECTOR_CLASSES")


class DetectorError(GisError):
    """The detector cannot run. The message is for an admin."""


@dataclass(frozen=True)
class DetectorChoice:
    kind: str  # "head", "mmdet" or "hub"
    source: str  # a checkpoint, or a model's folder or name
    config: Path | None = None  # of mmdet
    classes: Path | None = None

    @classmethod
    def parse(cls, detector: str, config: str = "", classes: str = "") -> "DetectorChoice":
        """The values of VARIABLES."""
        kind, _, source = (detector.strip() or "default").partition(":")
        if kind in SHIPPED_HEADS and not source:
            kind, source = "head", str(SHIPPED_HEADS[kind])
        if kind not in ("head", "mmdet", "hub") or not source:
            raise DetectorError(
                f"GEOLOC_DETECTOR is {detector!r}. Make it {', '.join(SHIPPED_HEADS)}, head:FILE, "
                "mmdet:CHECKPOINT or hub:NAME_OR_FOLDER."
            )
        if config and kind != "mmdet":
            raise DetectorError("GEOLOC_DETECTOR_CONFIG is only for mmdet:CHECKPOINT. Unset it.")
        if classes and kind == "head":
            raise DetectorError("GEOLOC_DETECTOR_CLASSES is only for mmdet: and hub:. Unset it.")
        path = Path(source).expanduser()
        # As in transformers, a hub's name is whatever is not a folder.
        if kind != "hub" or path.exists() or source.startswith(("/", ".", "~")):
            source = str(path.absolute())
        config_path, classes_path = (
            Path(name).expanduser().absolute() if name else None for name in (config, classes)
        )
        return cls(kind, source, config_path, classes_path)

    def to_environment(self) -> dict[str, str]:
        """The same choice, for a process that runs in another folder."""
        values = (f"{self.kind}:{self.source}", self.config or "", self.classes or "")
        return dict(zip(VARIABLES, map(str, values), strict=True))

    @property
    def class_mapping(self) -> dict[str, str | None]:
        return read_class_mapping(self.classes) if self.classes else {}

    @property
    def is_remote(self) -> bool:
        return not Path(self.source).is_absolute()

    @cached_property
    def revision(self) -> str | None:
        """The commit of a hub's model. Once fetched it is kept, whatever the hub gets later."""
        if not self.is_remote:
            return None
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        with fetching(self.source):
            cached = try_to_load_from_cache(self.source, "config.json")
            file = (
                cached if isinstance(cached, str) else hf_hub_download(self.source, "config.json")
            )
        return Path(file).parent.name

    @property
    def files(self) -> list[Path]:
        """The local files that decide what it sees. Raises if one is missing."""
        source, files = Path(self.source), [path for path in (self.config, self.classes) if path]
        if self.kind != "hub":
            files.insert(0, source)
        elif not self.is_remote:
            weights = (path for path in source.glob("*") if path.suffix in (".safetensors", ".bin"))
            files += sorted({source / "config.json", *source.glob("*.json"), *weights})
        for path in files:
            if not path.is_file():
                raise DetectorError(
                    f"The detector needs the file {path}, which is missing. "
                    "Put it there, or correct GEOLOC_DETECTOR."
                )
        return files

    @property
    def version(self) -> str:
        """Changes whenever the weights, the config or the mapping of classes do."""
        digests = [_digest(path, path.stat().st_mtime_ns) for path in self.files]
        if self.kind == "head":
            return f"{BACKBONE_NAME}+{digests[0][:8]}"
        name = f"{self.source}@{self.revision:.8}" if self.is_remote else Path(self.source).name
        together = hashlib.sha256("".join(digests).encode()).hexdigest()
        return f"{self.kind}:{name}" + (f"+{together[:8]}" if digests else "")


def chosen_detector() -> DetectorChoice:
    return DetectorChoice.parse(*(os.environ.get(name, "") for name in VARIABLES))


@lru_cache(maxsize=64)
def _digest(path: Path, _changed_ns: int) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise DetectorError(f"The detector cannot read {path}: {error.strerror}.") from error


@contextmanager
def fetching(model_name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client and its transport share no base class
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise DetectorError(
            f"The model {model_name} cannot be loaded. Check its name, and that its files are "
            f"whole or the hub can be reached. ({reason})"
        ) from error
