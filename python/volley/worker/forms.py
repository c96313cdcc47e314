"""What each of pyspark's eval types means to a worker."""

from typing import Literal, NamedTuple


class Form(NamedTuple):
    values: Literal["pickled rows", "arrow rows", "pandas", "arrow"]  # how the function sees them
    streams: bool = False  # it takes and returns iterators

    @property
    def by_row(self) -> bool:
        return self.values in ("pickled rows", "arrow rows")


FORMS = {
    100: Form("pickled rows"),
    101: Form("arrow rows"),
    200: Form("pandas"),  # Series to Series
    201: Form("pandas"),  # applyInPandas
    202: Form("pandas"),  # aggregate
    203: Form("pandas"),  # window
    204: Form("pandas", streams=True),  # iterator of Series
    205: Form("pandas", streams=True),  # mapInPandas
    206: Form("pandas"),  # cogroup
    207: Form("arrow", streams=True),  # mapInArrow
    209: Form("arrow"),  # applyInArrow
    210: Form("arrow"),  # cogroup
    215: Form("arrow", streams=True),  # applyInArrow on an iterator
    216: Form("pandas", streams=True),  # applyInPandas on an iterator
    250: Form("arrow"),  # array to array
    251: Form("arrow", streams=True),  # iterator of arrays
    252: Form("arrow"),  # aggregate
    253: Form("arrow"),  # window
}
