"""What a deployment was told, and what it is made of. The construct writes both; functions and commands read them."""

from fnmatch import fnmatchcase

from coroner.model.base import Record

SETTINGS_VARIABLE = "CORONER_SETTINGS"
RESOURCES_VARIABLE = "CORONER_RESOURCES"
DEFAULT_NAME = "coroner"


class Waits(Record, frozen=True, kw_only=True, omit_defaults=True):
    """The pipeline's timing, in seconds. The sandbox shortens it."""

    first_read: float = 300
    """From a death to the first read of the posted console, which is blank for four or five minutes."""
    suspect_retry: float = 60
    routine_retry: float = 180
    slow_after: float = 1320
    slow_retry: float = 600
    give_up: float = 3600
    console_kept: float = 12 * 3600
    """For how long reads that fail are tried again. AWS once promised an hour, and twelve have been seen."""
    short_life: float = 600
    """An instance that dies younger is a suspect."""
    describe_patience: float = 300
    """How long DescribeInstances may lag behind an event."""
    log_lag: float = 180
    """How long a log line may take to arrive."""
    stuck_after: float = 600
    stall: float = 180
    """A bootstrap that shows no progress for this long is stuck."""
    steady: float = 300
    """How long status checks must pass again before a recovery is told."""
    launch_quiet: float = 900
    incident_quiet: float = 1800
    daemon_silent: float = 600
    patrol: float = 600
    """Between two reads of the console of an accelerated instance whose syslog is not shipped. At most 900."""
    overdue: float = 120
    """How late a wake or an event may be before the sweep steps in."""

    @property
    def routine_read(self) -> float:
        """From the start of an orderly shutdown, which takes up to a minute, to the first read of its console."""
        return self.first_read + self.suspect_retry


class SeverityOverride(Record, frozen=True, kw_only=True, omit_defaults=True):
    """Sets the severity of the incidents that match. The first match wins; `fleet` may hold wildcards."""

    severity: str
    cause: str | None = None
    fleet: str | None = None


class Settings(Record, frozen=True, kw_only=True, omit_defaults=True):
    name: str = DEFAULT_NAME
    account: str | None = None
    region: str | None = None
    """Where it is deployed. These two are no options."""
    watch: tuple[dict[str, tuple[str, ...]], ...] = ()
    """Tag selectors. One must match in all its tags; values may hold wildcards. None at all watches everything."""
    capture_console: bool = True
    console_reads_per_second: float = 16
    log_reads_per_second: float = 4
    labels: dict[str, str] = {}
    retention_days: int = 90
    redact: tuple[str, ...] = ()
    discover_log_groups: bool = True
    log_groups: tuple[str, ...] = ()
    backfill_seconds: float = 3600
    cluster_event_level: str = "WARNING"
    severities: tuple[SeverityOverride, ...] = ()
    log_text_in_messages: bool = True
    waits: Waits = Waits()

    def watches(self, tags: dict[str, str]) -> bool:
        return self._selects(tags, missing=False)

    def may_watch(self, tags: dict[str, str]) -> bool:
        """Whether an instance that has these tags, and perhaps others, may be watched."""
        return self._selects(tags, missing=True)

    def _selects(self, tags: dict[str, str], *, missing: bool) -> bool:
        return not self.watch or any(
            all(
                any(fnmatchcase(tags[key], each) for each in values) if key in tags else missing
                for key, values in selector.items()
            )
            for selector in self.watch
        )


class Resources(Record, frozen=True, kw_only=True, omit_defaults=True):
    """What the functions use. Queues are URLs."""

    table: str
    bucket: str
    bus: str
    topic: str
    urgent_queue: str
    routine_queue: str
    chat_topic: str | None = None
    """Feeds Slack or Teams, and takes messages in the format of AWS's chat integration."""
    log_destination: str | None = None
    """The ARN of `log_events`, which cannot be given to that function itself."""
