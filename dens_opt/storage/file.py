"""The file round a density's record: JSON, with a version and a checksum."""

import hashlib
import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

FORMAT, VERSION = "dens_opt density", 1

Record: TypeAlias = dict[str, Any]
FilePath: TypeAlias = str | os.PathLike[str]


def write(path: FilePath, record: Record) -> None:
    """The path holds its old file or the whole new one, whenever the program stops."""
    density = _plain(record)
    whole = {"format": FORMAT, "version": VERSION, "sha256": _checksum(density), "density": density}
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="ascii") as file:
            if target.is_file():  # A private file stays private.
                shutil.copymode(target, draft)
            file.write(json.dumps(whole, allow_nan=False) + "\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def read(path: FilePath) -> Record:
    try:
        whole = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise damaged(path, "it is not complete JSON") from error
    if not isinstance(whole, dict) or whole.get("format") != FORMAT:
        raise damaged(path, f'its "format" is not "{FORMAT}"')
    version, record = whole.get("version"), whole.get("density")
    if type(version) is not int or version < 1:
        raise damaged(path, f"its version is {version!r}")
    if version > VERSION:
        raise newer(path, f"has format version {version}, and this release reads up to {VERSION}")
    if not isinstance(record, dict) or whole.get("sha256") != _checksum(record):
        raise damaged(path, "its checksum does not match its contents")
    return record


def damaged(path: FilePath, why: str) -> ValueError:
    return ValueError(f"{path} is damaged, or is not a saved density: {why}")


def newer(path: FilePath, what: str) -> ValueError:
    return ValueError(f"{path} {what}. It comes from a newer release: upgrade dens_opt")


def _checksum(record: Record) -> str:
    """Of the values and not the bytes, so that a file may be indented or change its line ends."""
    text = json.dumps(record, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def _plain(value: Any) -> Any:
    """Arrays as lists, and infinities, which JSON lacks, as "inf" and "-inf"."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return str(value) if value in (np.inf, -np.inf) else value
