"""One seed of each story. `python -m tests.simulation.on_call` plays twenty."""

import pytest

from tests.simulation.on_call import STORIES


@pytest.mark.parametrize("name", STORIES)
def test_story(name):
    assert STORIES[name](0).world.network.calls
