import random

import pytest

from .fuzz import TARGETS, Dice


@pytest.mark.parametrize("name", TARGETS)
def test_the_fuzz_target_holds_on_seeded_bytes(name):
    for seed in range(400):
        TARGETS[name](Dice(random.Random(seed).randbytes(200)))
