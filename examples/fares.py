"""The main job: from a CSV file to an answer. Run it twice, and the second run parses nothing."""

from pathlib import Path

import icefold
from icefold import _

con = icefold.connect()
trips = con.read_csv(Path(__file__).with_name("trips.csv"))

fares = (
    trips.filter(_.km > 2.5)
    .group_by("city")
    .agg(trips=_.count(), fare=_.fare.mean())
    .order_by(_.fare.desc())
)

print(fares.collect())
print(f"{con.last_run.bytes_parsed} bytes parsed, {con.last_run.nodes_reused} nodes reused")
