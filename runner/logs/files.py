"""Collects a log's files: walks directories, and extracts archives within size limits."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from recommenders.errors import InputError

# Real logs have compression ratios of 5 to 30.
MAX_COMPRESSION_RATIO = 100
MIN_LIMIT_BYTES = 256 << 20
MAX_MEMBERS = 10_000
MAX_DEPTH = 4
DECOMPRESSORS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
READ_ERRORS = EOFError, OSError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, ValueError


@dataclass(eq=False)
class File:
    path: Path
    name: str  # The name shown in messages.
    is_explicit: bool  # False if the file was found in a directory or an archive.
    errors: str = "strict"  # The `errors` argument of `bytes.decode`.
    unterminated_line: int = 0  # The last line's number, if it has been read and has no newline.

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).name.partition(".")[0].lower()

    @property
    def suffix(self) -> str:
        return PurePosixPath(re.sub(r"\.(gz|bz2|xz)$", "", self.name.lower())).suffix

    def make_truncation_error(self, reason: str) -> InputError:
        return InputError(
            f"{self.name} is truncated in line {self.unterminated_line:,} ({reason}); "
            "download it again or remove that line."
        )

    def read_prefix(self, size: int) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(size)


def collect_files(paths: Sequence[Path], scratch: Path) -> list[File]:
    files: dict[Path, File] = {}
    for path in paths:
        for file in _walk(path):
            files.setdefault(file.path.resolve(), file)
    extractor = _Extractor(scratch, sum(path.stat().st_size for path in files))
    return [member for file in files.values() for member in extractor.extract(file)]


def _walk(path: Path) -> list[File]:
    if path.is_file():
        return [File(path, path.name, is_explicit=True)]
    if not path.is_dir():
        raise InputError(f"{path} is not a file or directory; check the path.")
    names = sorted(child.relative_to(path).as_posix() for child in path.rglob("*") if child.is_file())
    return [File(path / name, name, is_explicit=False) for name in names if not _is_hidden(name)]


def _is_hidden(name: str) -> bool:
    return any(part != ".." and part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)


class _Extractor:
    """Writes members under generated names, which prevents path traversal out of `scratch`."""

    def __init__(self, scratch: Path, input_bytes: int) -> None:
        self.scratch = scratch
        self.limit = self.remaining_bytes = max(MIN_LIMIT_BYTES, MAX_COMPRESSION_RATIO * input_bytes)
        self.members = 0

    def extract(self, file: File, depth: int = 0) -> Iterator[File]:
        if file.suffix in (".xlsx", ".xls", ".ods") and file.is_explicit:
            raise InputError(f"{file.name} is a workbook; save its sheet as CSV in UTF-8.")
        try:
            members = self._extract_members(file)
        except InputError:
            raise
        except RuntimeError:
            raise InputError(f"{file.name} is encrypted or unsupported; extract it first.") from None
        except READ_ERRORS as error:
            if isinstance(error, OSError) and error.errno not in (None, 22):
                raise
            raise InputError(f"{file.name} is truncated or corrupt; download or create it again.") from None
        if members is None:
            yield file
            return
        if depth == MAX_DEPTH:
            raise InputError(f"{file.name} nests archives over {MAX_DEPTH} levels deep; extract it first.")
        if depth:
            self.remaining_bytes += file.path.stat().st_size
            file.path.unlink()
        for member in sorted(members, key=lambda member: member.name):
            if member.is_explicit or not _is_hidden(member.name):
                yield from self.extract(member, depth + 1)

    def _extract_members(self, file: File) -> list[File] | None:
        header = file.read_prefix(512)
        if header.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(file.path) as archive:
                self._check_limits(file, sum(entry.file_size for entry in archive.infolist()))
                entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
                return [self._copy(file, archive.open(entry), entry.filename) for entry in entries]
        if header[257:262] == b"ustar":
            with tarfile.open(file.path, "r:") as tar:
                return list(self._extract_tar(file, tar))
        for magic, opener in DECOMPRESSORS.items():
            if header.startswith(magic):
                return [self._copy(file, opener(file.path))]
        return None

    def _extract_tar(self, file: File, tar: tarfile.TarFile) -> Iterator[File]:
        for entry in tar:
            self._check_limits(file, entry.size)
            if entry.isfile() and (stream := tar.extractfile(entry)):
                yield self._copy(file, stream, entry.name.encode(errors="replace").decode())
            else:
                self.members += 1
        # A complete archive ends with a block of zeros, which `tarfile` does not verify.
        if file.path.stat().st_size < tar.offset + tarfile.BLOCKSIZE:
            raise EOFError

    def _copy(self, file: File, stream: IO[bytes], member: str | None = None) -> File:
        self.members += 1
        path = self.scratch / str(self.members)
        with stream, path.open("wb") as output:
            while data := stream.read(1 << 20):
                self._check_limits(file, len(data))
                self.remaining_bytes -= output.write(data)
        self._check_limits(file, 0)
        if member is None:
            return File(path, file.name, file.is_explicit)
        return File(path, f"{file.name}/{member.lstrip('/')}", is_explicit=False)

    def _check_limits(self, file: File, size: int) -> None:
        if size > self.remaining_bytes:
            raise InputError(
                f"{file.name} extracts to over {self.limit >> 20:,} MB, the limit for its size; "
                "if you trust it, extract it first."
            )
        if self.members > MAX_MEMBERS:
            raise InputError(f"{file.name} has over {MAX_MEMBERS:,} files, the limit; extract it first.")
