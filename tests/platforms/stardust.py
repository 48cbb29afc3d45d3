"""A made-up platform, whole in one module. docs/contributing.md walks through it."""

import re

from coroner.model.causes import Fate
from coroner.model.facts import Id, only
from coroner.model.findings import Evidence
from coroner.model.identity import Identity
from coroner.model.instance_facts import InstanceFact
from coroner.model.lifecycle import Ended, Intent, Joined, Launched, NodeReport, Unhealthy, WorkLost
from coroner.model.platform import EventSource, LogSource, Platform

RULES = """
format = 1

[[rule]]
id = "stardust-recycled"
cause = "scale-down"
message = "Stardust recycled the node[ to make room for {successor}]."
remedy = "Nothing to do."

[[rule]]
id = "stardust-unwell"
cause = "node-unresponsive"
action = "replace-node"
message = "Stardust's agent has stopped answering."
remedy = "Restart the agent."
"""


class Recycled(InstanceFact, frozen=True, kw_only=True, tag="stardust-recycled"):
    successor: Id
    note: str


class AgentSaid(InstanceFact, frozen=True, kw_only=True, tag="stardust-agent"):
    name: Id
    word: Id
    evidence: Evidence


def parse_event(event):
    detail = event.detail
    return [Recycled(at=event.at, instance_id=detail["instance"], successor=detail["successor"], note=detail["note"])]


def parse_line(line):
    if found := re.match(r"agent (\S+) on (i-\w+): (started|joined|silent|lost job)", line.text):
        evidence = Evidence(origin=line.stream, text=line.text)
        yield AgentSaid(at=line.at, instance_id=found[2], name=found[1], word=found[3], evidence=evidence)


def lifecycle(life):
    said = only(AgentSaid, life.facts)
    events = [_meaning(each) for each in said]
    events += [
        Ended(
            at=fact.at,
            text=f"Recycled: {fact.note}",
            intent=Intent.SCALE_DOWN,
            rule="stardust-recycled",
            particulars={"successor": fact.successor},
            evidence=(Evidence(origin="Stardust", text=fact.note),),
        )
        for fact in only(Recycled, life.facts)
    ]
    name = said[0].name if said else None
    return NodeReport(events=events, name=name, first_aid=name and (lambda cause: f"stardust cordon {name}"))


def _meaning(fact):
    said = {"at": fact.at, "text": fact.evidence.text, "evidence": (fact.evidence,)}
    match fact.word:
        case "started":
            return Launched(**said, join_deadline=1800)
        case "joined":
            return Joined(**said)
        case "silent":
            return Unhealthy(**said, rule="stardust-unwell")
    return WorkLost(**said, job_id=fact.evidence.text.split()[-1], fate=Fate.KILLED)


def platform(rules):
    """`rules` is a folder that holds RULES. A real platform keeps one beside its code."""
    return Platform(
        name="stardust",
        tags=("stardust:swarm",),
        identify=lambda clues: Identity(fleet=clues.tags.get("stardust:swarm")),
        events=[EventSource("acme.stardust", "Node Recycled", parse_event)],
        logs=[LogSource(prefix="/stardust/", terms=["agent "], parse=parse_line)],
        facts=(Recycled, AgentSaid),
        lifecycle=lifecycle,
        rules=rules,
    )
