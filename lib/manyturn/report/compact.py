"""Labels in little memory, for a study with millions of them."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from manyturn.errors import InputError
from manyturn.paths import how_to_remake
from manyturn.records import FORMAT_VERSION

# Each of these becomes a number: its place among the distinct values of the column that it refers to.
NUMBERED = {"turn_id": ("turn_id", "parent_id", "previous_id"), "text_hash": ("text_hash",)}
LEFT_OUT = ("seed", "prompt_tokens", "completion_tokens")


def read_compact(path: Path) -> pd.DataFrame:
    """Ids and hashes as numbers, other text as categories, and no column that describes the call.

    A `parent_id` or `previous_id` is missing if that turn has no label.
    """
    try:
        schema = pq.read_schema(path)
        columns: dict[str, pd.Series] = {}
        for source, names in NUMBERED.items():
            if source in schema.names:
                columns |= _numbered(path, source, [name for name in names if name in schema.names])
        kept = [field for field in schema if field.name not in LEFT_OUT]
        columns |= {field.name: _column(path, field) for field in kept if field.name not in columns}
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). {how_to_remake(path)}") from error
    if (version := pd.read_parquet(path, columns=[]).attrs.get("format_version", 1)) > FORMAT_VERSION:
        raise InputError(f"{path} has record format {version}, from a newer manyturn. Upgrade manyturn.")
    pa.default_memory_pool().release_unused()
    return pd.DataFrame({field.name: columns[field.name] for field in kept}, copy=False)


def spell_out(labels: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Some of `read_compact`'s rows with their ids and hashes as text again, to join them to other files."""
    for source, names in NUMBERED.items():
        if numbered := [name for name in names if name in labels and labels[name].dtype == "Int32"]:
            distinct = _distinct(path, source)
            spelt = {name: pd.array(distinct.take(pa.array(labels[name])), "str") for name in numbered}
            labels = labels.assign(**spelt)
    return labels


def _distinct(path: Path, name: str) -> pa.Array:
    return pq.read_table(path, columns=[name])[name].unique().drop_null()


def _numbered(path: Path, source: str, names: list[str]) -> dict[str, pd.Series]:
    distinct = _distinct(path, source)
    places = (pc.index_in(pq.read_table(path, columns=[name])[name], distinct) for name in names)
    nullable = {pa.int32(): pd.Int32Dtype()}.get
    return {name: found.to_pandas(types_mapper=nullable) for name, found in zip(names, places, strict=True)}


def _column(path: Path, field: pa.Field) -> pd.Series:
    if field.type in (pa.string(), pa.large_string()):
        column = pq.read_table(path, columns=[field.name], read_dictionary=[field.name])[0].to_pandas()
        return column.cat.reorder_categories(column.cat.categories.sort_values())  # as text would sort
    column = pd.read_parquet(path, columns=[field.name])[field.name]
    column.attrs = {}
    return column.astype("int32") if column.dtype == "int64" and column.abs().max() < 2**15 else column
