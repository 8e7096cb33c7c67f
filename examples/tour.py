"""More chains: a join, a window function, selectors, a pivot, a fold, and a plan."""

from pathlib import Path

import icefold as ibis
import icefold.selectors as s
from icefold import _

here = Path(__file__).parent
trips = ibis.read_csv(here / "trips.csv").drop_null("fare")
cities = ibis.read_csv(here / "cities.csv")

print("Tax by country")
tax = trips.join(cities, "city").group_by("country").agg(tax=(_.fare * _.tax).sum().round(2))
print(tax.order_by("country").collect())

print("Each city's longest trip")
place = ibis.row_number().over(group_by="city", order_by=_.km.desc())
print(trips.filter(place == 0).order_by("city").collect())

print("The range of every number")
print(trips.agg(s.across(s.numeric(), {"min": _.min(), "max": _.max()})).collect())

print("Trips by rider and city")
counts = trips.pivot_wider(id_cols="rider", names_from="city", values_from="km", values_agg="count")
print(counts.order_by("rider").collect())

print("Each rider's last 30 days: trips, and a fare that favours the latest ones")
recent = (
    trips.window("started", ibis.interval(days=30), snapshot="2026-12-31")
    .group_by("rider")
    .order_by("started")
    .fold(
        n=(0, lambda state: state.n + 1),
        usual=(_.fare, lambda state: _.fare * 0.25 + state.usual * 0.75),
    )
)
print(recent.order_by("rider").collect())
print(recent.explain())
