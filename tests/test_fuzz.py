import random

import pytest

from .fuzz import TARGETS, Dice
from .support import mode


@pytest.mark.parametrize("name", TARGETS)
def test_the_fuzz_target_holds_on_seeded_bytes(name):
    for seed in mode.sample(range(400), 4):
        TARGETS[name](Dice(random.Random(seed).randbytes(200)))
