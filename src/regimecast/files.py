"""Writing files so that nothing is lost."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from regimecast.errors import RegimecastError

PathLike = str | os.PathLike[str]
PATIENCE_SECONDS = 10

_PREFIX, _PARTIAL, _LOCK = ".regimecast-", ".partial", ".lock"


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output path before any work is spent on it."""
    try:
        obstacle = _obstacle(Path(path), inputs)
    except OSError as error:
        obstacle = error.strerror
    if obstacle:
        raise RegimecastError(f"cannot write {path}: {obstacle}")


def _obstacle(target: Path, inputs: Iterable[PathLike]) -> str | None:
    if not target.parent.is_dir():
        return f"the folder {target.parent} does not exist"
    if not os.access(target.parent, os.W_OK):
        return f"the folder {target.parent} is read-only"
    try:
        mode = target.stat().st_mode
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode):
        return "it is not a regular file"
    if any(os.access(each, os.F_OK) and target.samefile(each) for each in inputs):
        return "it is an input of this run"
    return None if os.access(target, os.W_OK) else "it is read-only"


def write_atomically(path: PathLike, content: str | bytes, lasting: bool = True) -> None:
    """Leave either the whole new file or the old one, whatever interrupts the write.

    A file that is not `lasting` may be damaged by a power cut, and spares the wait for the disk.
    """
    check_output(path)
    target = Path(path).resolve()
    try:
        with _reserved(path) as partial:
            with partial.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, partial)
                stream.write(content.encode() if isinstance(content, str) else content)
                if lasting:
                    stream.flush()
                    os.fsync(stream.fileno())
            partial.replace(target)
    except OSError as error:
        raise RegimecastError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def sole_writer(path: PathLike) -> Iterator[None]:
    """Keep other runs from writing `path` within the block, and clear up after killed ones.

    Another run waits for its turn, and is refused after `PATIENCE_SECONDS`. Blocks may nest.
    """
    folder = Path(os.path.realpath(path)).parent
    if not os.access(folder, os.W_OK):  # a run that cannot write endangers nothing
        yield
        return
    with _reserved(path):
        clear_leftovers(folder)
        yield


def clear_leftovers(folder: Path) -> None:
    """Remove the temporary files of killed runs. A live writer holds its lock, so its own stay."""
    for leftover in list(folder.glob(f"{_PREFIX}*")):
        if leftover.suffix in (_PARTIAL, _LOCK):
            with suppress(OSError), _locked(leftover.with_suffix(_PARTIAL), timeout=0):
                pass


@contextmanager
def _reserved(path: PathLike) -> Iterator[Path]:
    """Wait for the right to write `path`, and yield the name to write it under at first."""
    target = Path(os.path.realpath(path))
    key = hashlib.sha256(os.fsencode(target.name.lower())).hexdigest()[:16]  # some ignore case
    partial = target.with_name(_PREFIX + key + _PARTIAL)
    with ExitStack() as stack:
        try:
            stack.enter_context(_locked(partial, PATIENCE_SECONDS))
        except TimeoutError:
            raise RegimecastError(f"another run is writing {path}: let it finish first") from None
        except OSError as error:
            raise RegimecastError(f"cannot write {path}: {error.strerror}") from error
        yield partial


@contextmanager
def _locked(partial: Path, timeout: float) -> Iterator[None]:
    """Hold the lock that guards a partial file, and leave neither of them behind."""
    from filelock import FileLock

    lock = FileLock(partial.with_suffix(_LOCK), is_singleton=True)
    with lock.acquire(timeout):
        try:
            partial.unlink(missing_ok=True)
            yield
        finally:
            with suppress(OSError):  # Windows refuses, and there filelock removes its own file
                partial.unlink(missing_ok=True)
                if lock.lock_counter == 1:
                    # Safe while held: filelock does not count a lock on a removed file.
                    Path(lock.lock_file).unlink()
