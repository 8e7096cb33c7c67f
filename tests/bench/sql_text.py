"""Times TPC-H as SQL text against the same queries as chains of verbs.

The two take turns in one process, so that they meet the same noise. Parsing and opening the files
are included. The suite tpch_sql checks the answers, and times DuckDB on the same text.
"""

import argparse
import statistics
import time
from pathlib import Path

import engines
from harness import Store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-q", "--queries", nargs="+", default=[""], metavar="PREFIX")
    add("-n", "--rows", type=lambda text: int(float(text)), default=10_000_000)
    add("--data", type=Path, default=Path(__file__).parents[2] / "build-bench" / "data")
    add("--threads", type=int)
    add("--repeats", type=int, default=5)
    args = parser.parse_args()
    store, engine = Store(args.data, args.rows, 1), engines.Icefold(args.threads)

    best = {}
    print(f"{'':10}{'chain ms':>10}{'SQL ms':>10}{'SQL/chain':>11}")
    for pair in zip(engines.queries_of("tpch"), engines.queries_of("tpch_sql"), strict=True):
        name = pair[0].name
        if not name.startswith(tuple(args.queries)):
            continue
        paths = {table: str(file.path(store)) for table, file in pair[0].inputs.items()}
        times: list[list[float]] = [[], []]
        for _ in range(args.repeats):
            for query, taken in zip(pair, times, strict=True):
                start = time.perf_counter()
                engine.run(query, paths)
                taken.append(1e3 * (time.perf_counter() - start))
        chain, text = best[name] = min(times[0]), min(times[1])
        print(f"{name:10}{chain:10.1f}{text:10.1f}{text / chain:11.2f}", flush=True)
    ratios = {name: text / chain for name, (chain, text) in best.items()}
    chain, text = map(sum, zip(*best.values(), strict=True))
    print(f"{'all':10}{chain:10.1f}{text:10.1f}{text / chain:11.2f}")
    worst = max(ratios, key=ratios.__getitem__)
    mean = statistics.geometric_mean(ratios.values())
    print(f"geometric mean {mean:.2f}; worst {worst} {ratios[worst]:.2f}")


if __name__ == "__main__":
    main()
