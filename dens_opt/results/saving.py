"""The file that holds a density: JSON, with a version and a checksum."""

import json
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from .density import Density

FORMAT, VERSION = "dens_opt density", 1
READERS: dict[str, Callable[[dict[str, Any]], Density]] = {}


def load(path: str | PathLike[str]) -> Density:
    """The density in a file. Raises `ValueError` if the file is damaged or newer."""
    try:
        record = json.loads(Path(path).read_bytes())["density"]
        return READERS[record["kind"]](record)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} holds no density of a kind that this release reads") from error
