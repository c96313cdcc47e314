from tests.parity.recorded import as_on_spark
from tests.parity.tables import names

__all__ = ["as_on_spark", "names"]
