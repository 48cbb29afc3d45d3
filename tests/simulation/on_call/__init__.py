"""What somebody on call meets, under the storm's faults. Each story takes a `Shift`, and asserts what it must show."""

from tests.simulation.on_call import answers, blame, later, pages
from tests.simulation.on_call.fleets import containers, groups, hyperpod, kubernetes, patrol, pcs

STORIES = {
    name: story
    for module in (pages, later, blame, answers, groups, containers, kubernetes, pcs, hyperpod, patrol)
    for name, story in vars(module).items()
    if getattr(story, "is_story", False)
}
