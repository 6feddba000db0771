"""A file's bytes: opened, unpacked, decoded and cut into blocks of whole lines."""

import codecs
import importlib
import io
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from lzma import LZMAError
from pathlib import Path
from typing import Any

from truerate.errors import InputError, flag, listing, quoted
from truerate.io.readers.paths import is_hidden, shown

HEAD_BYTES = 1 << 20
# Polars keeps its threads busy only on a large block.
BLOCK_BYTES = 1 << 24
PACKERS = {rb"\x1f\x8b": "gzip", rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2", rb"\xfd7zXZ\x00": "lzma"}
ZIP = b"PK\x03\x04"
NOT_READ = {
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": "compressed with zstd. Unpack it, as with `zstd -d`",
    rb"\x04\x22\x4d\x18": "compressed with LZ4. Unpack it",
    rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar(?:\x00|  \x00)": "an archive. Unpack it",
    rb"Obj\x01": "an Avro file. Export it as Parquet",
    rb"ORC[\x00-\x08\x11]": "an ORC file. Export it as Parquet",
}
ENCODING_REMEDY = f"Name its encoding with {flag('encoding')}, such as cp1252 or utf-16, or save it as UTF-8."


@dataclass
class Opened:
    name: str
    # The file on disk, when it can be read from there again as it is.
    path: Path | None
    # The first bytes of `stream`, which has not passed them yet.
    head: bytes
    stream: io.BufferedReader
    disk: Any = None

    def done(self) -> float:
        if self.disk is None:
            return 0.0
        return float(self.disk.tell() / max(1, os.fstat(self.disk.fileno()).st_size))


class _Rewound(io.RawIOBase):
    """Gives back the bytes that were taken to look at, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: Any) -> None:
        self.head, self.rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return int(self.head.readinto(buffer) or self.rest.readinto(buffer))


class _Pieces(io.RawIOBase):
    def __init__(self, next_piece: Callable[[], bytes]) -> None:
        self.next_piece, self.pending = next_piece, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self.pending.readinto(buffer):
            return count
        self.pending = io.BytesIO(self.next_piece())
        return self.pending.readinto(buffer)


def _peeked(stream: Any, *, on_disk: bool = False) -> tuple[bytes, io.BufferedReader]:
    head = stream.read(HEAD_BYTES)
    if on_disk:
        stream.seek(0)
        return head, stream
    return head, io.BufferedReader(_Rewound(head, stream))


def rewritten(file: Opened, next_piece: Callable[[], bytes]) -> Opened:
    """The file with other bytes, which end at the first empty piece."""
    return Opened(file.name, None, *_peeked(io.BufferedReader(_Pieces(next_piece))), file.disk)


@contextmanager
def opened(path: Path | None) -> Iterator[Opened]:
    """A file, or standard input for None. What goes wrong with its bytes becomes an InputError."""
    name = "standard input" if path is None else shown(path)
    if path is None and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError(
            "Nothing is piped to standard input. Pipe a table in, or name a file in place of '-'."
        )
    try:
        with ExitStack() as stack:
            raw = sys.stdin.buffer if path is None else stack.enter_context(path.open("rb"))
            disk = raw if path is not None and path.is_file() else None
            file = Opened(name, path if disk else None, *_peeked(raw, on_disk=disk is not None), disk)
            if file.head.startswith(ZIP):
                file = _unzipped(file, stack)
            for magic, module in PACKERS.items():
                if re.match(magic, file.head):
                    unpacked = stack.enter_context(importlib.import_module(module).open(file.stream))
                    file = Opened(name, None, *_peeked(unpacked), disk)
            for magic, what in NOT_READ.items():
                if re.match(magic, file.head):
                    raise InputError(f"{name} is {what}.")
            yield file
    except (EOFError, zlib.error, LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is damaged or cut short: {error}. Copy or export it again.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}. Check the file.") from None
    except UnicodeError as error:
        raise InputError(f"{name} is not in the encoding given: {error}. {ENCODING_REMEDY}") from None


def _unzipped(file: Opened, stack: ExitStack) -> Opened:
    """The one file in a zip archive. A workbook is an archive too, and stays as it is."""
    if file.path is None:
        file.stream = io.BufferedReader(io.BytesIO(file.stream.read()))
    archive = stack.enter_context(zipfile.ZipFile(file.stream))
    names = archive.namelist()
    if {"[Content_Types].xml", "mimetype"} & set(names):
        file.stream.seek(0)
        return file
    tables = [name for name in names if not name.endswith("/") and not any(map(is_hidden, Path(name).parts))]
    if len(tables) != 1:
        raise InputError(
            f"{file.name} is a zip archive of {listing(tables or names, 3)}, and not of one table. "
            "Unpack it, and name the folder."
        )
    try:
        member = stack.enter_context(archive.open(tables[0]))
    except RuntimeError:
        raise InputError(
            f"{file.name} is a zip archive with a password or a rare compression. Unpack it."
        ) from None
    return Opened(file.name, None, *_peeked(member), file.disk)


def as_utf8(file: Opened, encoding: str | None) -> Opened:
    """The file as UTF-8 without a byte-order mark, in lines that end with a line feed."""
    try:
        recode = codecs.lookup(encoding or "utf-8").name != "utf-8"
        "".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"There is no text encoding {quoted(encoding)}. {ENCODING_REMEDY}") from None
    if not recode:
        check_utf8(file.head, file.name, 1, final=False)
    if recode or re.search(rb"\r[^\n]", file.head):
        text = io.TextIOWrapper(file.stream, encoding or "utf-8")
        file = rewritten(file, lambda: text.read(HEAD_BYTES).encode())
    # A database may export the odd zero byte inside a text, but not in a header.
    if b"\0" in file.head.partition(b"\n")[0] or file.head.count(b"\0") > max(4, len(file.head) // 500):
        raise InputError(
            f"{file.name} is not text: it holds zero bytes. Give a CSV, Excel, Parquet, Arrow or JSON Lines "
            f"file or, if it is text after all, name its encoding with {flag('encoding')}."
        )
    if file.head.startswith(codecs.BOM_UTF8):
        file.head = file.head[len(file.stream.read(len(codecs.BOM_UTF8))) :]
    if not file.head.strip():
        raise InputError(f"{file.name} is empty. Give a table with a header and at least one row.")
    return file


def check_utf8(block: bytes, name: str, first_line: int, *, final: bool = True) -> None:
    try:
        if not block.isascii():
            codecs.utf_8_decode(block, "strict", final)
    except UnicodeDecodeError as error:
        line = first_line + block.count(b"\n", 0, error.start)
        raise InputError(
            f"{name}, line {line}: byte 0x{block[error.start]:02x} is not UTF-8 text. {ENCODING_REMEDY}"
        ) from None


def first_lines(file: Opened) -> str:
    """The whole lines among the first bytes of a text."""
    if len(file.head) < HEAD_BYTES - 3:
        return file.head.decode()
    if b"\n" not in file.head:
        raise InputError(
            f"{file.name}, line 1 is longer than {HEAD_BYTES >> 20} MB, the most that a header may be. "
            "Save fewer columns, or save the table as Parquet."
        )
    return file.head[: file.head.rfind(b"\n") + 1].decode()


def read_block(file: Opened, *, small: bool = False) -> bytes:
    """The next whole lines. Empty at the end."""
    if not file.stream.peek(1):
        return b""
    size = BLOCK_BYTES // 4 if small else BLOCK_BYTES
    if not file.stream.seekable():
        return file.stream.read(size) + file.stream.readline()
    # Finding the end first saves copying the block to add its last line.
    start = file.stream.tell()
    file.stream.seek(start + size)
    size += len(file.stream.readline())
    file.stream.seek(start)
    return file.stream.read(size)
