"""Parquet, as a DataFrame."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from biomedpy.data.formats.limits import check_bytes, check_size
from biomedpy.errors import InputError


def read_parquet(path: Path) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            about = file.metadata
            check_size(str(path), about.num_rows, about.num_columns)
            check_bytes(str(path), sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)))
            for column in file.schema_arrow:
                if pa.types.is_nested(column.type):
                    raise InputError(f'{path}: column "{column.name}" holds lists or records. Give each part a column.')
            _check_text(path, [each.name for each in file.schema if each.physical_type == "BYTE_ARRAY"])
            table = file.read()
            table.validate(full=True)
            for at, column in enumerate(table.schema):
                if pa.types.is_date(column.type):  # Python's dates end in 9999
                    table = table.set_column(at, column.name, table[at].cast(pa.string()))
            return table.to_pandas(integer_object_nulls=True)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, TypeError, LookupError) as error:  # the last three: pandas's notes
        cause = " ".join(str(error).split())
        raise InputError(f"{path}: the Parquet file is damaged ({cause}). Export it again.") from None


def _check_text(path: Path, columns: list[str]) -> None:
    """A long text is stored once, however many cells repeat it."""
    with pq.ParquetFile(path, read_dictionary=columns) as file:
        chunks = [each for column in file.read(columns).columns for each in column.chunks]
    lengths = (
        pc.binary_length(each.dictionary).take(each.indices) for each in chunks if pa.types.is_dictionary(each.type)
    )
    check_bytes(str(path), sum(pc.sum(each, min_count=0).as_py() for each in lengths))
