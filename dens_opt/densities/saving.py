"""Loading a saved density of any kind."""

from collections.abc import Callable

from ..storage import file, tensor, univariate
from .density import Density
from .kinds import density_of

READERS: dict[str, Callable[[file.Record], Density]] = {
    univariate.KIND: lambda record: density_of(*univariate.from_record(record)),
    tensor.KIND: lambda record: density_of(*tensor.from_record(record)),
}


def load(path: file.FilePath) -> Density:
    """The density that `Density.save` wrote. A damaged or newer file raises `ValueError`."""
    record = file.read(path)
    try:
        if reader := READERS.get(record["kind"]):
            return reader(record)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise file.damaged(path, f"its record is malformed ({error!r})") from error
    raise file.newer(path, f"holds a density of the unknown kind {record['kind']!r}")
