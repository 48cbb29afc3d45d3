"""Puts the model of EC2 in the place of MiniStack's, behind the same IAM checks."""

import asyncio
import time
from functools import partial
from typing import Any
from xml.sax.saxutils import escape

from ministack.services import ec2

from coroner_sandbox.ec2 import Behaviour, Ec2Api, Ec2Error, Fleet, wire
from coroner_sandbox.ec2.api import ACTIONS
from coroner_sandbox.emulator import eventbridge, meter


def install(behaviour: Behaviour) -> Fleet:
    fleet = Fleet(behaviour)
    api = Ec2Api(fleet)
    api.throttled = meter.throttled
    ec2._ACTION_MAP.update({action: partial(_answer, api, action) for action in ACTIONS})
    return fleet


async def deliver_events(fleet: Fleet) -> None:
    """For ever. It shares the server's loop, so the fleet needs no lock."""
    while True:
        for event in fleet.events.due(time.time()):
            eventbridge.deliver(event)
        await asyncio.sleep(0.1)


def _answer(api: Ec2Api, action: str, parameters: dict[str, list[str]]) -> Any:
    request = wire.request_of({name: values[0] for name, values in parameters.items()})
    meter.times[action].append(time.time())
    try:
        reply = api.call(time.time(), action, request)
    except Ec2Error as error:
        return ec2._error(error.code, escape(error.message), error.status)
    return ec2._xml(200, f"{action}Response", wire.xml_of(reply))
