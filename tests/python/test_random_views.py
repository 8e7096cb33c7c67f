"""A short run of fuzz_views.py."""

import pytest
from fuzz_views import check

SEEDS_PER_GROUP = 20


@pytest.mark.parametrize("group", range(6))
def test_views_equal_a_fresh_run_and_the_sum_of_their_changes(group):
    seeds = range(group * SEEDS_PER_GROUP, (group + 1) * SEEDS_PER_GROUP)
    reports = list(filter(None, map(check, seeds)))
    assert not reports, "\n".join(reports)
