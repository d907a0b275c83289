"""Parquet, as a DataFrame."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from biomedpy.data.formats.limits import check_bytes, check_size
from biomedpy.errors import InputError

_DAMAGE = (pa.ArrowException, OSError, ValueError, TypeError, LookupError)  # the last three from pandas's metadata


def read_parquet(path: Path) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            _check_metadata(path, file)
            _check_unpacked_text(path, file)
            table = file.read()
            table.validate(full=True)
            return _with_dates_as_text(table).to_pandas(integer_object_nulls=True)
    except InputError:  # which is a ValueError too
        raise
    except _DAMAGE as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path}: the Parquet file is damaged ({cause}). Export it again.") from None


def _check_metadata(path: Path, file: pq.ParquetFile) -> None:
    metadata = file.metadata
    check_size(str(path), metadata.num_rows, metadata.num_columns)
    row_groups = (metadata.row_group(number) for number in range(metadata.num_row_groups))
    check_bytes(str(path), sum(group.total_byte_size for group in row_groups))
    for column in file.schema_arrow:
        if pa.types.is_nested(column.type):
            raise InputError(f'{path}: column "{column.name}" holds lists or records. Give each part a column.')


def _check_unpacked_text(path: Path, file: pq.ParquetFile) -> None:
    """A long text is stored once, however many cells repeat it. So it is measured while it is still a dictionary."""
    names = [column.name for column in file.schema if column.physical_type == "BYTE_ARRAY"]
    with pq.ParquetFile(path, read_dictionary=names) as encoded:
        chunks = [chunk for column in encoded.read(names).columns for chunk in column.chunks]
    size = 0
    for chunk in chunks:
        if pa.types.is_dictionary(chunk.type):
            cell_sizes = pc.binary_length(chunk.dictionary).take(chunk.indices)
            size += pc.sum(cell_sizes, min_count=0).as_py()
    check_bytes(str(path), size)


def _with_dates_as_text(table: pa.Table) -> pa.Table:
    """Python's dates end in the year 9999, and Parquet's do not."""
    for position, column in enumerate(table.schema):
        if pa.types.is_date(column.type):
            table = table.set_column(position, column.name, table[position].cast(pa.string()))
    return table
