"""Makes TPC-H's tables, and builds and runs live_tpch.c on them."""

import argparse
import shlex
import subprocess
import tempfile
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query", nargs="*", help="such as Q3; by default all")
    parser.add_argument("--scale", default="1")
    parser.add_argument("--batch", nargs="+", default=["1000", "1"], help="rows in a batch")
    args = parser.parse_args()
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "icefold"], text=True)
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).with_suffix(".c"), Path(folder, "live_tpch")
        subprocess.check_call(["cc", "-O2", source, "-o", program, *shlex.split(flags)])
        tables = ["-T", "lineitem,orders,customer,part"]
        subprocess.check_call(["tpchgen-cli", "parquet", "-s", args.scale, *tables, "-o", folder])
        for rows in args.batch:
            for only in [[query] for query in args.query] or [[]]:
                subprocess.check_call([program, folder, rows, *only])


if __name__ == "__main__":
    main()
