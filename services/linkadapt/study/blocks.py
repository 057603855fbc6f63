"""blocks.parquet, written as the run goes."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

SCHEMA = pa.schema(
    {
        **dict.fromkeys(("case", "phase", "agent"), pa.string()),
        "ue": pa.int32(),
        "time_ms": pa.float64(),
        "sinr_db": pa.float64(),
        "beam": pa.int32(),
        "mcs": pa.int8(),
        "ack": pa.bool_(),
        "delivered": pa.bool_(),
        "transmissions": pa.int8(),
        "bit_errors": pa.int32(),
    }
)


class BlockFile:
    def __init__(self, path: Path) -> None:
        self._writer = pq.ParquetWriter(path, SCHEMA, compression="zstd")

    def write(self, case: str, phase: str, blocks: pd.DataFrame) -> None:
        frame = blocks.assign(case=case, phase=phase)
        self._writer.write_table(pa.Table.from_pandas(frame, SCHEMA, preserve_index=False))

    def close(self) -> None:
        self._writer.close()
