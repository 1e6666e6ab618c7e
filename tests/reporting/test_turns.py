from clickwise.reporting.turns import in_turns


def test_rare_outcomes_come_early_and_nothing_is_lost():
    outcomes = ["hit", "hit", "hit", "miss", "hit", "failed", "miss"]
    assert in_turns(range(7), outcomes.__getitem__) == [0, 3, 5, 1, 6, 2, 4]
    assert in_turns([], outcomes.__getitem__) == []
