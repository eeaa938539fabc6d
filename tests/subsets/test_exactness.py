"""On awkward numbers, no bound of a list of subsets lies above what exact arithmetic gives."""

from subset_oracle import enumeration_faults, exact_faults


def test_the_enumerations_bounds_hold():
    assert not [seed for seed in range(108) if enumeration_faults(seed, 7)]


def test_no_false_rank():
    outcomes = [exact_faults(seed, 4) for seed in range(18)]
    assert not [faults for faults, _ in outcomes if faults]
    assert sum(proved for _, proved in outcomes) > 9


def test_a_rise_is_not_added_to_a_loss_that_was_raised_to_zero():
    """One huge cell in both a feature and the response leaves every loss far below the rounding margin."""
    assert not exact_faults(70760)[0]


def test_a_remainder_above_rounding_error_is_not_taken_for_nothing():
    """Powers of a year are dependent to about seven digits, and their remainders change the best subset."""
    assert not exact_faults(90048)[0]
