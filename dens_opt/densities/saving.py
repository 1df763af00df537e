"""Loading a saved density of any kind."""

from ..storage import file, tensor, univariate
from .density import Density
from .kinds import density_of

READERS = {univariate.KIND: univariate.from_record, tensor.KIND: tensor.from_record}


def load(path: file.FilePath) -> Density:
    """The density that `Density.save` wrote. A damaged or newer file raises `ValueError`."""
    record = file.read(path)
    try:
        if reader := READERS.get(record["kind"]):
            return density_of(*reader(record))
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise file.damaged(path, f"its record is malformed ({error!r})") from error
    raise file.newer(path, f"holds a density of the unknown kind {record['kind']!r}")
