"""What somebody on call meets, under the storm's faults. Each story takes a `Shift`, and asserts what it must show."""

from tests.simulation.on_call import answers, blame, later, pages

STORIES = {
    name: story
    for module in (pages, later, blame, answers)
    for name, story in vars(module).items()
    if getattr(story, "is_story", False)
}
