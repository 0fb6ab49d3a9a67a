"""The folder for files that only save time, and may be deleted at any moment."""

import os
from pathlib import Path

import platformdirs

from regimecast.errors import RegimecastError
from regimecast.files import write_atomically


def cache_path(name: str) -> Path:
    """Return where a file of this name is kept: under REGIMECAST_CACHE, or the user's cache."""
    folder = os.environ.get("REGIMECAST_CACHE") or platformdirs.user_cache_dir("regimecast")
    return Path(folder) / name


def write_cache(path: Path, content: bytes) -> None:
    """Write a file, making its folder first. Whoever reads it must allow for damage."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RegimecastError(f"cannot write {path}: {error.strerror}") from error
    write_atomically(path, content, lasting=False)
