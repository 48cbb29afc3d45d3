"""Puts into a launch's verdict the quota to ask for, or the zones to try."""

from collections.abc import Sequence

from msgspec.structs import replace

from coroner.model.quotas import Offering, Quota
from coroner.model.verdicts import Verdict


def with_need(quota: Quota, missing_vcpus: int | None, region: str | None) -> Quota:
    """The quota, with the value at which the launch would have fitted and the command that asks for it."""
    if missing_vcpus is None or quota.value is None:
        return quota
    # The metric lags. If it says that there was room, all that is sure is that the quota was not passed.
    fits = quota.used is None or quota.used + missing_vcpus <= quota.value
    needed = (quota.value if fits else quota.used or 0) + missing_vcpus
    command = f"aws service-quotas request-service-quota-increase --service-code ec2 --quota-code {quota.code}"
    command += f" --desired-value {needed}" + (f" --region {region}" if region else "")
    return replace(quota, needed=needed, command=command)


def with_quotas(verdict: Verdict, quotas: Sequence[Quota]) -> Verdict:
    said = " ".join(map(_worded, quotas))
    if len(quotas) > 1:
        said = f"Its types count towards {len(quotas)} quotas, and room in one is enough. {said}"
    return replace(verdict, quotas=tuple(quotas), remedy=f"{said} {verdict.remedy}".strip())


def _worded(quota: Quota) -> str:
    said = f"The quota is {quota.code} ({quota.name})"
    said += "" if quota.value is None else f": {quota.value:,} vCPUs"
    said += "." if quota.used is None else f", with {quota.used:,} in use."
    if quota.requested is not None:
        said += f" A request for {quota.requested:,} is open, and a quota can have only one."
    if quota.needed is None:
        return said
    said += f" This launch needs {quota.needed:,}"
    if quota.requested is None:
        return f"{said}: `{quota.command}`."
    return f"{said}." if quota.requested >= quota.needed else f"{said}; once that is closed, run `{quota.command}`."


def with_offerings(verdict: Verdict, offerings: Sequence[Offering]) -> Verdict:
    said = (f"{each.type} is sold in {', '.join(each.zones) or 'no zone of this region'}." for each in offerings)
    return replace(verdict, offerings=tuple(offerings), remedy=" ".join([verdict.remedy, *said]))
