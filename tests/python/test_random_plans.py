"""A short run of fuzz_plans.py."""

import pytest
from fuzz_plans import PLANS_PER_DATA, check


@pytest.mark.parametrize("group", range(6))
def test_random_plans_agree_with_duckdb(group):
    compared, reports = check(range(group * PLANS_PER_DATA, (group + 1) * PLANS_PER_DATA))
    assert not reports, "\n".join(reports)
    assert compared >= PLANS_PER_DATA // 2
