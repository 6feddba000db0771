"""The files that a path, a folder or a pattern stands for."""

import glob
import os
import re
from pathlib import Path

from truerate.errors import InputError, quoted, suggestion

STANDARD_INPUT = "-"
COMPRESSED = (".gz", ".bz2", ".xz")
TABLES = (
    ".csv",
    ".tsv",
    ".parquet",
    ".pq",
    ".arrow",
    ".feather",
    ".ipc",
    ".jsonl",
    ".ndjson",
    ".xlsx",
    ".xls",
)


def suffix_of(path: Path) -> str:
    """The suffix that tells the format, looking past that of a compression."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).suffix.lower()


def shown(path: str | Path) -> str:
    """A path for a message."""
    return str(path) if str(path).isprintable() else quoted(path, 200)


def expand(given: str | os.PathLike[str]) -> list[Path]:
    text = os.fspath(given)
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", text):
        raise InputError(f"{quoted(text, 200)} is a URL, and only local files are read. Download it first.")
    text = os.path.expanduser(text)
    if os.path.exists(text):
        return _files_in(Path(text))
    matches = [Path(match) for match in glob.glob(text, recursive=True)] if glob.has_magic(text) else []
    if matches := sorted(filter(_is_data, matches), key=_natural_order):
        return list(dict.fromkeys(file for match in matches for file in _files_in(match)))
    folder, name = os.path.split(text)
    neighbours = glob.glob("*", root_dir=folder or ".") if os.path.isdir(folder or ".") else []
    raise InputError(
        f"There is no file {quoted(text, 200)}.{suggestion(name, neighbours) or ' Check the path.'}"
    )


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if (path / "_delta_log").exists():
        raise InputError(
            f"{shown(path)} is a Delta table, whose folder also holds deleted rows. "
            "Export it as Parquet, or pass it as a frame."
        )
    files = []
    for folder, folders, names in os.walk(path, onerror=_refuse_folder, followlinks=True):
        folders[:] = [name for name in folders if _is_data(Path(name))]
        files += [Path(folder, name) for name in names if _is_data(Path(name))]
    tables = [file for file in files if suffix_of(file) in TABLES]
    tables = tables or [file for file in files if suffix_of(file) in ("", ".txt", ".json")]
    if not tables:
        raise InputError(f"The folder {shown(path)} holds no table. Name a file, or a folder of files.")
    return sorted(tables, key=_natural_order)


def _refuse_folder(error: OSError) -> None:
    raise InputError(
        f"The folder {shown(error.filename)} cannot be read: {error.strerror}. Check its access."
    )


def _is_data(path: Path) -> bool:
    """Spark's markers and checksums, hidden files and Excel's lock files are not."""
    return not path.name.startswith((".", "_", "~$"))


def _natural_order(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]
