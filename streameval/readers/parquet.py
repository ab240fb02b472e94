"""Parquet, a few pages at a time however large its row groups are."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from streameval.readers.blocks import Block, InputError, locate
from streameval.readers.source import BLOCK_BYTES, Source

_BLOCK_CELLS = 1 << 19


def read(source: Source, names: Sequence[str]) -> Iterator[Block]:
    with source.seekable() as stream:
        metadata = pq.read_metadata(stream)
        schema = metadata.schema.to_arrow_schema()
        fields = {name: schema.field(at) for name, at in locate(names, schema.names).items()}
        for name, field in fields.items():
            if pa.types.is_nested(field.type):
                raise InputError(f"cells are of type {field.type}, not single values", column=name)
        titles = [field.name for field in fields.values()]
        file = pq.ParquetFile(
            stream,
            metadata=metadata,
            read_dictionary=titles,
            buffer_size=1 << 20,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        if source.digest:
            _digest(source.digest.update, stream, metadata, titles)
        row = 1
        for batch in file.iter_batches(_BLOCK_CELLS // len(titles), columns=titles):
            cells = {name: batch[field.name] for name, field in fields.items()}
            yield Block(cells, np.arange(row, row + len(batch)))
            row += len(batch)
            source.done = (row - 1) / metadata.num_rows


def _digest(
    update: Callable[[bytes], None], stream: IO[bytes], metadata: pq.FileMetaData, titles: list[str]
) -> None:
    """Hash the wanted columns and the footer, whose sizes and ranges stand for the others."""
    stream.seek(-8 - metadata.serialized_size, os.SEEK_END)
    update(stream.read())
    wanted = [at for at, column in enumerate(metadata.schema) if column.path in titles]
    for group in range(metadata.num_row_groups):
        for at in wanted:
            chunk = metadata.row_group(group).column(at)
            stream.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
            for left in range(chunk.total_compressed_size, 0, -BLOCK_BYTES):
                update(stream.read(min(left, BLOCK_BYTES)))
