"""The sandbox's clock. By default what takes minutes on AWS takes seconds here. The emulator imports this too."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

from coroner_sandbox.ec2 import Behaviour


@dataclass(frozen=True, kw_only=True)
class Pace:
    name: str
    ec2: Behaviour
    waits: Mapping[str, float]
    """What is changed of Coroner's `Waits`."""
    schedule_speedup: float
    redelivery: float
    """The most seconds until a message that a function failed is delivered again."""


WAITS: dict[str, float] = {
    "first_read": 4,
    "suspect_retry": 2,
    "routine_retry": 3,
    "slow_after": 12,
    "slow_retry": 6,
    # This also ends the watch on a bootstrap, which a slow machine may take minutes to begin.
    "give_up": 240,
    "short_life": 30,
    "describe_patience": 10,
    "log_lag": 4,
    "stuck_after": 10,
    "stall": 4,
    "steady": 4,
    "launch_quiet": 120,
    "incident_quiet": 300,
    "patrol": 15,
    "overdue": 8,
}

FAST = Pace(
    name="fast",
    ec2=Behaviour(
        pending=(1, 1.5),
        dying=(1, 2),
        spot_warning=3,
        describe_lag=(0.5, 2),
        tags_fade=(600, 1800),  # late, so that a slow machine is not a race
        boot_post=(2, 3),
        boot_snapshot_covers=0.5,
        final_post=(2, 4),
        late_post=(5, 9),
        latest_lag=(0.2, 0.6),
        event_delay=(0, 0.5),
        repeated_event_share=0.1,
    ),
    waits=WAITS,
    schedule_speedup=15,
    redelivery=3,
)

REAL = Pace(name="real", ec2=Behaviour(repeated_event_share=0.1), waits={}, schedule_speedup=1, redelivery=inf)
"""AWS's own delays and a default deployment's waits, for limits that are stated in minutes."""

PACES = {pace.name: pace for pace in (FAST, REAL)}
