"""The true cause of one failed launch. The launcher's own code is believed only when EC2's errors are not known."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from coroner.diagnosis.launch_errors import read_launch_error
from coroner.logscan.catalogue import Catalogue
from coroner.model.causes import Cause, Confidence, Stage
from coroner.model.findings import Evidence, Finding
from coroner.model.launches import LaunchError, LaunchFailure
from coroner.model.notes import plain

# These would have failed the request in every pool, whatever the other pools' errors say.
_REQUEST_WIDE = {
    Cause.ACCOUNT_BLOCKED,
    Cause.IAM_DENIED,
    Cause.KMS_KEY,
    Cause.VCPU_QUOTA,
    Cause.SPOT_QUOTA,
    Cause.VOLUME_QUOTA,
    Cause.OTHER_QUOTA,
}
_SUMMARIES = ("UnfulfillableCapacity",)  # CreateFleet adds it to the errors that say why
_NOT_OFFERED = "Unsupported"  # a zone that lacks a type says so in every request, the ones that succeed too
_MOST_EVIDENCE = 3


class LaunchCauses:
    """Finds the causes of failures, which repeat the same few errors by the thousand."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._known: dict[tuple[str | None, str], Finding] = {}
        self._causes: dict[object, Cause] = {}

    def cause(self, failure: LaunchFailure) -> Cause:
        key = frozenset((error.code, error.message, error.pools) for error in failure.errors), failure.recorded_code
        if key not in self._causes:
            self._causes[key] = self.finding(failure).cause
        return self._causes[key]

    def finding(self, failure: LaunchFailure) -> Finding:
        conclusion = (failure.conclusion,) if failure.conclusion else ()
        if not failure.errors:
            return self._from_record(failure, conclusion)
        # A repeated message counts once: two pools' lines of one millisecond are one fact.
        errors = list({(error.code, error.message): error for error in reversed(failure.errors)}.values())
        errors.sort(key=lambda error: (error.code or "", error.message))
        findings = [self._read(error, failure.own_rule(error)) for error in errors]
        best = _most_telling([each for error, each in zip(errors, findings, strict=True) for _ in range(error.pools)])
        evidence = [error.evidence for error, each in zip(errors, findings, strict=True) if each.cause == best.cause]
        evidence.sort(key=lambda each: each != errors[findings.index(best)].evidence)
        others = {each.cause for each in findings if each.error_code not in _SUMMARIES} - {best.cause, Cause.UNKNOWN}
        return msgspec.structs.replace(
            best, evidence=(*evidence[:_MOST_EVIDENCE], *conclusion), symptoms=tuple(sorted(others))
        )

    def _read(self, error: LaunchError, own_rule: str | None) -> Finding:
        key = error.code, error.message
        if key not in self._known:
            self._known[key] = msgspec.structs.replace(self._by_rules(error, own_rule), stage=Stage.LAUNCH)
        return self._known[key]

    def _by_rules(self, error: LaunchError, own_rule: str | None) -> Finding:
        if own_rule:
            return self._catalogue.finding(own_rule, [error.evidence])
        return finding_for_error(error, self._catalogue)

    def _from_record(self, failure: LaunchFailure, evidence: Sequence[Evidence]) -> Finding:
        code = failure.recorded_code
        if rule := failure.own_rule(None):
            finding = self._catalogue.finding(rule, evidence)
        elif code and evidence and (known := read_launch_error(code, "", self._catalogue, evidence=evidence[0])):
            finding = (
                msgspec.structs.replace(known, confidence=Confidence.LOW) if failure.doubts_recorded_code() else known
            )
        else:
            finding = self._catalogue.finding("launch-unexplained", evidence, code=code)
        return msgspec.structs.replace(finding, stage=Stage.LAUNCH, error_code=code)


def finding_for_error(error: LaunchError, catalogue: Catalogue) -> Finding:
    if finding := read_launch_error(error.code, error.message, catalogue, evidence=error.evidence):
        return finding
    if error.rule and error.rule in catalogue.rules:
        return catalogue.finding(error.rule, [error.evidence], reason=plain(error.message)[:200].rstrip("."))
    code, message = error.code and error.code.removeprefix("Client.").removeprefix("Server."), plain(error.message)
    said = Evidence(origin=error.evidence.origin, text=f"{code}: {message}")  # for the fingerprint
    finding = catalogue.finding("launch-unexplained", [said], code=code, said=message[:200])
    return msgspec.structs.replace(finding, error_code=code)


def _most_telling(findings: Sequence[Finding]) -> Finding:
    votes = Counter(finding.cause for finding in findings)

    def weight(finding: Finding) -> tuple[bool, bool, bool, bool, int, bool]:
        return (
            finding.error_code not in _SUMMARIES,
            finding.cause != Cause.UNKNOWN,
            finding.cause in _REQUEST_WIDE,
            finding.error_code != _NOT_OFFERED,
            votes[finding.cause],
            finding.cause != Cause.INSUFFICIENT_CAPACITY,  # of two causes, the one that can be mended
        )

    return max(findings, key=weight)
