from tests.fakes.world import World


def test_a_service_with_no_route_is_polled_ever_more_seldom_and_fails_no_sweep():
    world = World()
    world.network.take_down("batch", world.now, 86400, hangs=True)
    world.run(4 * 3600)
    assert 2 <= len(world.ports.services.requests) <= 6
    assert not world.functions.errors
