"""Finds the layers in files, folders and zips.

Every data set is staged in a folder of its own under a neutral name, so that no name inside a
zip becomes a path, and GDAL sees only the files that belong to it.
"""

import shutil
import tempfile
import unicodedata
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from gisdata import limits
from gisdata.errors import GisError, about
from gisdata.readers import ogr, osm, tables
from gisdata.readers.records import Features

FORMATS = "GeoPackage, shapefile, GeoJSON, FlatGeobuf, KML, CSV, and OSM PBF or XML"
_TABLES = (".csv", ".tsv", ".txt")
_OSM = (".osm.pbf", ".pbf", ".osm.xml", ".osm")
_ARCHIVES = (".zip", ".kmz")
_SIDECARS = (".shx", ".dbf", ".prj", ".cpg")
_UNNEEDED = (".qix", ".qpj", ".qmd", ".sbn", ".sbx", ".shp.xml", ".csvt")
_ENDINGS = (*_OSM, *_TABLES, *ogr.ENDINGS, *_SIDECARS)
_DEEPEST_ZIP = 2


@dataclass(frozen=True)
class Source:
    name: str
    file: PurePosixPath  # as the user knows it: through its folders and zips
    read: Callable[[], Features]


@contextmanager
def open_sources(
    paths: Iterable[Path | str], scratch: Path | None = None
) -> Iterator[tuple[list[Source], list[str]]]:
    """The layers under these paths, and the names of the files that are of no known format."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder, ExitStack() as archives:
        stage = _Stage(Path(folder), archives)
        for path in dict.fromkeys(Path(path).absolute() for path in paths):
            stage.add_path(path)
        sources = stage.sources()
        if not sources:
            found = ", ".join(stage.ignored[:5]) or "no files"
            raise GisError(f"There is no map data here (found: {found}). Geoloc reads {FORMATS}.")
        yield _named_apart(sources), stage.ignored


class _Stage:
    def __init__(self, folder: Path, archives: ExitStack) -> None:
        self.folder = folder
        self.archives = archives
        self.ignored: list[str] = []
        self.unzipped_bytes = self.file_count = 0
        # For each data set and ending, the call that puts the file at a given path.
        self.placers: dict[PurePosixPath, dict[str, Callable[[Path], object]]] = defaultdict(dict)

    def add_path(self, path: Path) -> None:
        if path.is_dir():
            for file in sorted(filter(Path.is_file, path.rglob("*"))):
                self._add_file(PurePosixPath(file.relative_to(path.parent)), file)
        elif not path.is_file():
            raise GisError(f"There is no file or folder {path}.")
        else:
            siblings = path.parent.iterdir() if _ending(path.name) in (".shp", *_SIDECARS) else ()
            parts = (file for file in siblings if _ending(file.name) in (".shp", *_SIDECARS))
            for file in {path, *(file for file in parts if file.stem == path.stem)}:
                self._add_file(PurePosixPath(file.parent.name, file.name), file)

    def _add_file(self, label: PurePosixPath, file: Path) -> None:
        if label.suffix.lower() in _ARCHIVES and not _is_hidden(label):
            self._add_archive(label, file, depth=1)
        else:
            self._add(label, lambda staged: staged.symlink_to(file))

    def _add_archive(self, label: PurePosixPath, file: Path, depth: int) -> None:
        with _zip_errors(label):
            archive = self.archives.enter_context(zipfile.ZipFile(file))
        # zipfile stops at a member's stated size, so the stated sizes are a true bound.
        self.unzipped_bytes += sum(member.file_size for member in archive.infolist())
        if self.unzipped_bytes > limits.MAX_UNZIPPED_BYTES:
            raise GisError(
                f"{label.name} unzips to more than the limit of "
                f"{limits.MAX_UNZIPPED_BYTES / 1e9:g} GB. Import it in parts."
            )
        for member in archive.infolist():
            inner = label / member.filename.replace("\\", "/").lstrip("/")
            extract = partial(_extract, archive, member, label)
            if member.is_dir() or _is_hidden(inner):
                continue
            if inner.suffix.lower() in _ARCHIVES and depth < _DEEPEST_ZIP:
                self._count()
                nested = self.folder / f"{self.file_count}.zip"
                extract(nested)
                self._add_archive(inner, nested, depth + 1)
            else:
                self._add(inner, extract)

    def _count(self) -> None:
        self.file_count += 1
        if self.file_count > limits.MAX_FILES:
            raise GisError(f"An import takes at most {limits.MAX_FILES} files. Import it in parts.")

    def _add(self, label: PurePosixPath, place: Callable[[Path], object]) -> None:
        if _is_hidden(label) or label.name.lower().endswith(_UNNEEDED):
            return
        self._count()
        ending = _ending(label.name)
        # Beside other files, a .txt is far more often a licence than a table.
        if not ending or (ending == ".txt" and _is_about_data(label)):
            self.ignored.append(label.name)
            return
        stem = unicodedata.normalize("NFC", label.name[: -len(ending)])
        main = label.with_name(stem + (".shp" if ending in _SIDECARS else ending))
        self.placers[main][ending] = place

    def sources(self) -> list[Source]:
        sources = []
        for number, (label, placers) in enumerate(self.placers.items()):
            ending = _ending(label.name)
            if ending not in placers:
                if ".shx" in placers:
                    raise GisError(f"{label.name} is missing. Add it beside its .shx file.")
                self.ignored += [label.stem + sidecar for sidecar in placers]
                continue
            folder = self.folder / str(number)
            folder.mkdir()
            for part, place in placers.items():
                place(folder / f"data{part}")
            with about(label.name):
                sources += _sources_in(folder / f"data{ending}", label, ending)
        return sources


def _sources_in(path: Path, label: PurePosixPath, ending: str) -> list[Source]:
    stem = label.name[: -len(ending)]
    if label.parent.suffix.lower() == ".kmz":  # whose document is always called doc.kml
        stem = label.parent.stem
    if not path.stat().st_size:
        raise GisError("The file is empty. Export or download it again.")
    if ending in _OSM:
        return [Source(stem, label, partial(osm.read, path))]
    if ending in _TABLES:
        return [Source(stem, label, partial(tables.read, path))]
    return [Source(name or stem, label, read) for name, read in ogr.layers(path)]


def _named_apart(sources: list[Source]) -> list[Source]:
    """north/trees.shp and south/trees.shp must not replace each other."""
    for longer_name in (
        lambda source: f"{source.file.parent.name}/{source.name}",
        lambda source: f"{source.file}/{source.name.rpartition('/')[2]}",
    ):
        uses = Counter(source.name.casefold() for source in sources)
        sources = [
            replace(source, name=longer_name(source))
            if uses[source.name.casefold()] > 1
            else source
            for source in sources
        ]
    return sources


def _ending(name: str) -> str:
    return next((ending for ending in _ENDINGS if name.lower().endswith(ending)), "")


def _is_hidden(label: PurePosixPath) -> bool:
    return label.name.startswith((".", "~$")) or "__MACOSX" in label.parts


def _is_about_data(label: PurePosixPath) -> bool:
    return any(word in label.name.lower() for word in ("readme", "licen", "lizenz", "meta", "info"))


def _extract(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, label: PurePosixPath, staged: Path
) -> None:
    with _zip_errors(label), archive.open(member) as packed, staged.open("wb") as file:
        shutil.copyfileobj(packed, file, 2**20)


@contextmanager
def _zip_errors(label: PurePosixPath) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise GisError(
            f"{label.name} is damaged, has a password or is packed in an unusual way. "
            "Unzip it yourself, or download it again."
        ) from error
