"""On awkward numbers, no bound of a list of subsets lies above what exact arithmetic gives."""

import pytest
from subset_oracle import exact_faults


@pytest.mark.parametrize("first", [0, 36])
def test_no_false_rank_on_hard_numbers(first):
    outcomes = [exact_faults(seed) for seed in range(first, first + 36)]
    assert not [faults for faults, _ in outcomes if faults]
    assert sum(proved for _, proved in outcomes) > 18
