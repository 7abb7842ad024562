from random import Random

import pytest

from tests.support import naive
from tests.support.world import World


@pytest.mark.parametrize("seed", range(5))
def test_every_read_on_every_branch_agrees_with_a_model_that_copies_everything(service, tenant, seed):
    world = World(service, tenant.new_space(**naive.CONFIG), Random(seed))
    for _ in range(70):
        world.step()
        world.check()
