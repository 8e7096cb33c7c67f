"""Writing tables that are in memory to Parquet, each engine with the same codec."""

from datasets import groupby, logs
from harness import Query


def write(dataset, codec):
    return Query(
        f"write_{dataset.name}_{codec}",
        {"t": dataset},
        lambda t, out: t.to_parquet(out, compression=codec),
        f"COPY t TO $out (FORMAT parquet, COMPRESSION {codec})",
        lambda t, out: t.sink_parquet(out, compression=codec),
        ordered=True,
        output="parquet",
    )


QUERIES = [write(dataset, codec) for dataset in (logs, groupby) for codec in ("snappy", "zstd")]
