"""How slow and how unreliable EC2 is. The defaults follow AWS's documentation and field reports."""

from dataclasses import dataclass
from typing import Literal

Span = tuple[float, float]
"""Seconds, drawn evenly between the two bounds."""


@dataclass(frozen=True, kw_only=True)
class Behaviour:
    pending: Span = (5, 15)
    dying: Span = (20, 60)
    """Time in `stopping` or `shutting-down`."""
    spot_warning: float = 120

    describe_lag: Span = (1, 20)
    lagging_share: float = 0.1
    """Of state changes, those that DescribeInstances shows only after `describe_lag`."""
    early_address_loss_share: float = 0.5
    """Of terminations, those whose address is gone already in `shutting-down`."""
    tags_fade: Span = (60, 1800)
    forgotten_after: float = 3600

    boot_post: Span = (120, 300)
    """From a start to the posting of the boot snapshot."""
    boot_snapshot_covers: float = 30
    final_post: Span = (240, 300)
    """From `stopped` or `terminated` to the posting of the whole console."""
    late_post: Span = (300, 1200)
    late_share: float = 0.02
    blank_gap_share: float = 0.5
    """Of deaths, those that serve nothing until the final post. The others serve their stale boot snapshot."""
    latest_lag: Span = (7, 47)
    console_kept: float = 12 * 3600
    """After the last post. AWS once promised an hour; twelve have been seen."""
    posts_after_termination: bool = True
    """Unconfirmed. At worst a terminated instance serves nothing, or its boot snapshot, for good."""
    timestamp: Literal["updated", "asked", "started"] = "updated"
    """What a console's `Timestamp` gives. Unconfirmed: at worst the time of the call, or of the instance's start."""

    knows_performance_filter: bool = True
    """Unconfirmed. At worst a region refuses `performance-status.status`."""

    burst: float = 100
    refill_per_second: float = 20

    event_delay: Span = (0, 0)
    """A spread also shuffles the events."""
    lost_event_share: float = 0
    repeated_event_share: float = 0
