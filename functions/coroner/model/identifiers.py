"""How instances, hosts and jobs are named."""

import re

INSTANCE_ID = re.compile(r"i-[0-9a-f]{8,32}")
HOST_NAME = re.compile(r"\w[\w.-]{0,254}", re.ASCII)
"""What may stand for a node in a remedy's command."""
JOB_ID = re.compile(r"\d+(?:[_+]\d+)?", re.ASCII)
"""As Slurm prints it to users: 7, 7_3, 7+1."""

_ADDRESS = re.compile(r"(?:ip-)?(\d{1,3})[.-](\d{1,3})[.-](\d{1,3})[.-](\d{1,3})(?:\.[a-z][\w.-]*)?")


def hostname_of(address: str) -> str:
    """The name that EC2 gives a host by default, such as `ip-10-0-1-7`."""
    return f"ip-{address.replace('.', '-')}"


def address_in(host: str) -> str | None:
    """From an address, or from a host name that spells one."""
    found = _ADDRESS.fullmatch(host)
    return ".".join(found.groups()) if found else None
