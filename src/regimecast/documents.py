"""The one codec of stored documents: JSON with a format, a version and a checksum."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timezone, tzinfo
from pathlib import Path
from typing import Any, TypeVar, get_origin

import msgspec
import numpy as np
import pandas as pd

from regimecast.arrays import Vector
from regimecast.errors import RegimecastError
from regimecast.files import PathLike, write_atomically

Document = dict[str, Any]
_Body = TypeVar("_Body")

_LARGEST_FILE = 2**30
_ENVELOPE = ("format", "version", "checksum")


@dataclass(frozen=True)
class Format:
    """A kind of document. Each migration takes the body of one version to the next, from 1."""

    name: str
    migrations: Sequence[Callable[[Document], Document]] = ()

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def holds(self, document: Any) -> bool:
        """Tell whether a document says that it is of this kind."""
        return isinstance(document, dict) and document.get("format") == self.name

    def encode(self, body: Any) -> Document:
        """Return a mapping, dataclass or msgspec struct as a document of the latest version."""
        document = {"format": self.name, "version": self.version, **to_plain(body)}
        return document | {"checksum": digest(document)}

    def decode(self, document: Any, kind: type[_Body], name: str) -> _Body:
        """Return the body of a document of any version so far. `name` says where it came from."""
        if not self.holds(document):
            raise RegimecastError(f"{name} is not a {self.name} file")
        found = document.get("version")
        if isinstance(found, int) and found > self.version:
            raise RegimecastError(
                f"{name} has format version {found}, from a newer regimecast; this one reads up "
                f"to version {self.version}"
            )
        content = {key: value for key, value in document.items() if key != "checksum"}
        if document.get("checksum") != digest(content):
            raise RegimecastError(f"{name} is damaged: its contents do not match its checksum")
        body = {key: value for key, value in document.items() if key not in _ENVELOPE}
        try:
            for migrate in self.migrations[int(found) - 1 :]:
                body = migrate(body)
            return from_plain(body, kind)
        except (LookupError, TypeError, ValueError) as error:
            raise RegimecastError(f"{name} does not hold a usable model: {error}") from error


class _Array(msgspec.Struct):
    dtype: str
    shape: tuple[int, ...]
    data: bytes


class _Table(msgspec.Struct):
    """Dated numbers."""

    dates: np.ndarray
    zone: str | None
    columns: dict[str, Vector]
    attrs: dict[Any, Any]


def to_plain(value: Any) -> Any:
    """Return data for JSON. An object that msgspec does not know needs a `to_document` method."""
    # Through JSON's text, so that the checksum is that of what a file will hold.
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=_encode_unknown))


def from_plain(plain: Any, kind: type[_Body]) -> _Body:
    """Undo `to_plain`, checking the data against the annotations of `kind`."""
    try:
        return msgspec.convert(plain, kind, dec_hook=_decode_unknown)
    except msgspec.ValidationError as error:  # no ValueError in msgspec's earlier releases
        raise ValueError(error) from error


def _encode_unknown(value: Any) -> Any:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        # Base64 is as exact as decimals, half their size, and far quicker to write and to check.
        return _Array(value.dtype.str, value.shape, value.tobytes())
    if isinstance(value, pd.DataFrame):
        dates = pd.DatetimeIndex(value.index)
        columns = {str(name): each.to_numpy(float, na_value=np.nan) for name, each in value.items()}
        zone = None if dates.tz is None else _zone_name(dates.tz)
        return _Table(dates.to_numpy("<M8[us]"), zone, columns, value.attrs)
    if isinstance(value, np.generic):
        return value.item()
    if hasattr(value, "to_document"):
        return value.to_document()
    raise TypeError(f"a {type(value).__name__} cannot be stored")


def _zone_name(zone: tzinfo) -> str:
    """Return a name that pandas reads back. The text of a fixed or a dateutil zone is none."""
    if (offset := zone.utcoffset(None)) is not None:
        return str(timezone(offset))
    return re.sub(r"^tzfile\('(?:.*zoneinfo/)?(.*)'\)$", r"dateutil/\1", str(zone))


def _decode_unknown(kind: Any, plain: Any) -> Any:
    if np.ndarray in (kind, get_origin(kind)):
        array = msgspec.convert(plain, _Array)
        return np.frombuffer(array.data, array.dtype).reshape(array.shape).copy()
    if kind is pd.DataFrame:
        table = from_plain(plain, _Table)
        dates = pd.DatetimeIndex(table.dates, name="date")
        frame = pd.DataFrame(table.columns, dates.tz_localize("UTC") if table.zone else dates)
        frame = frame.tz_convert(table.zone) if table.zone else frame
        frame.attrs = table.attrs
        return frame
    return kind.from_document(plain)


def digest(plain: Any) -> str:
    """Return a SHA-256 of plain data, whatever the order of its keys."""
    # Numbers count by value, since JSON tools write 1.0 and 1 alike.
    by_value = json.loads(json.dumps(plain), parse_int=float)
    return hashlib.sha256(json.dumps(by_value, sort_keys=True).encode()).hexdigest()


def fingerprint(value: Any) -> str:
    """Return a SHA-256 of anything that can be stored. It is quick, and holds for one release."""
    return hashlib.sha256(msgspec.msgpack.encode(value, enc_hook=_encode_unknown)).hexdigest()


def write_document(path: PathLike, document: Mapping[str, Any]) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(document), indent=0) + b"\n")


def read_document(path: PathLike) -> Any:
    try:
        if Path(path).stat().st_size > _LARGEST_FILE:
            raise ValueError("it is over 1 GiB")
        return json.loads(Path(path).read_bytes())
    except OSError as error:
        raise RegimecastError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise RegimecastError(f"{path} is damaged, or is not a saved model: {error}") from error
