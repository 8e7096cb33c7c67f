"""db-benchmark's five joins, in memory. Every column of the result is materialised."""

from datasets import join_big, join_medium, join_small, join_x
from harness import Query


def query(name, right, key, how="inner"):
    return Query(
        name,
        {"x": join_x, "y": right},
        lambda x, y: x.join(y, key, how=how).drop([f"{key}_right"] * (how == "left")),
        f"SELECT x.*, y.* EXCLUDE ({key}) FROM x {how} JOIN y USING ({key})",
        lambda x, y: x.join(y, on=key, how=how),
    )


QUERIES = [
    query("q1_small_on_integer", join_small, "id1"),
    query("q2_medium_on_integer", join_medium, "id2"),
    query("q3_medium_left_on_integer", join_medium, "id2", "left"),
    query("q4_medium_on_string", join_medium, "id5"),
    query("q5_big_on_integer", join_big, "id3"),
]
