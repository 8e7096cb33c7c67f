"""How Icefold holds up as a guest: the wait for Ctrl-C, hostile keys, and a long run of queries."""

import argparse
import itertools
import signal
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import icefold
from icefold import _


def megabytes(field):
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024


def shuffled(rows):
    return np.random.default_rng(1).permutation(rows)


def prefixed(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast("string"), "")


KEYS = {
    "ordinary": lambda rows: shuffled(rows) * 1_000_003,
    "all equal": lambda rows: np.full(rows, 7),
    "multiples of 2^32": lambda rows: shuffled(rows) << 32,
    "floats, multiples of 2^40": lambda rows: shuffled(rows) * 2.0**40,
    "ordinary text": lambda rows: prefixed("", shuffled(rows)),
    "long common prefix": lambda rows: prefixed("p" * 60, shuffled(rows)),
    "equal long text": lambda rows: prefixed("p" * 60, np.full(rows, 7)),
}

QUERIES = {
    "group": lambda t: t.group_by("k").agg(n=_.count(), s=_.x.sum()),
    "nunique": lambda t: t.k.nunique(),
    "median": lambda t: t.group_by("k").agg(m=_.x.median()),
    "mode": lambda t: t.k.mode(),
    "join": lambda t: t.join(t.view().distinct(on="k"), "k").count(),
    "semi join": lambda t: t.semi_join(t.view(), "k").count(),
    "asof join": lambda t: t.asof_join(t.view(), "x", "k").count(),
    "sort": lambda t: t.order_by("k"),
    "top": lambda t: t.order_by("k", "x").head(100_000),
    "rank": lambda t: t.select(r=icefold.rank().over(group_by="k", order_by="x")),
    "moving median": lambda t: t.select(m=_.x.median().over(group_by="k", rows=(-99, 0))),
    "fold": lambda t: t.group_by("k").order_by("x").fold(e=(0, lambda s: (s.e * s.e + _.x) % 97)),
    "collect": lambda t: t.group_by("k").agg(all=_.x.collect()),
}


def watch(query):
    """Runs a query. Gives its seconds, its added megabytes, and the longest wait of a signal."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, moments = megabytes("VmRSS"), [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: moments.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    query.as_table().collect()
    signal.setitimer(signal.ITIMER_REAL, 0)
    moments.append(time.perf_counter())
    wait = max(b - a for a, b in itertools.pairwise(moments))
    return moments[-1] - moments[0], megabytes("VmHWM") - before, wait


def hostile_keys(args):
    print(f"{args.rows:,} rows: ns a row / bytes a row / longest wait for Ctrl-C in ms")
    for name, make in KEYS.items():
        if not name.startswith(tuple(args.keys)):
            continue
        data = pa.table({"k": make(args.rows), "x": np.arange(args.rows) * 7919 % args.rows})
        print(name)
        for label, query in QUERIES.items():
            if label.startswith(tuple(args.queries)):
                seconds, added, wait = watch(query(icefold.connect(cache=False).memtable(data)))
                each = f"{seconds / args.rows * 1e9:7.1f}{added * 2**20 / args.rows:6.0f}"
                print(f"  {label:14}{each}{wait * 1e3:6.0f}", flush=True)


def small_queries(args):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "small.csv")
        path.write_text("k,x\n" + "".join(f"key{i % 3},{i}\n" for i in range(20)))
        con = icefold.connect(cache=Path(folder, "cache"))
        tables = [con.read_csv(path).collect()] * 9 + [con.read_csv(path)]
        for i in range(args.rows):
            tables[i % 10].filter(_.x != i).group_by("k").agg(s=_.x.sum()).collect()
            if (i + 1) % (args.rows // 10) == 0:
                print(f"{i + 1:>9,} queries: {megabytes('VmRSS'):.1f} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["keys", "queries"])
    parser.add_argument("-n", "--rows", type=lambda text: int(float(text)), default=1_000_000)
    parser.add_argument("-k", "--keys", nargs="+", default=[""], metavar="PREFIX")
    parser.add_argument("-q", "--queries", nargs="+", default=[""], metavar="PREFIX")
    arguments = parser.parse_args()
    (hostile_keys if arguments.what == "keys" else small_queries)(arguments)
