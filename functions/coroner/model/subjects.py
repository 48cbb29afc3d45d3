"""The subjects that facts are filed under. Each is a partition key, so the spellings are a stored format."""

from enum import StrEnum


class SubjectKind(StrEnum):
    """The base of an enum of kinds. `Subject.INSTANCE.of("i-1")` is a subject of that kind."""

    def of(self, name: str) -> str:
        return f"{self}#{name}"


class Subject(SubjectKind):
    """The core's own kinds. A platform may add others."""

    INSTANCE = "instance"
    ADDRESS = "address"
    LAUNCHES = "launches"  # of a fleet or caller
    FAULTY = "faulty"  # a node's name, or a GPU's UUID
    RESERVATION = "reservation"


def split(subject: str) -> tuple[str, str]:
    """The subject's kind and its name."""
    kind, _, name = subject.partition("#")
    return kind, name
