"""Plots a table with Altair (pip install altair pyarrow), which takes it as it is.

python plot.py [CHART.html]
"""

import sys
from pathlib import Path

import altair as alt

import icefold
from icefold import _

trips = icefold.read_csv(Path(__file__).with_name("trips.csv"))
fares = trips.group_by("city").agg(fare=_.fare.mean())
chart = alt.Chart(fares).mark_bar().encode(x="fare", y=alt.Y("city").sort("-x"))
chart.save(sys.argv[1] if len(sys.argv) > 1 else "fares.html")
