"""The sandbox's own route, `POST /_sandbox/ACTION`, by which a story acts on the fleet."""

import asyncio
import json
import time
from typing import Any

from coroner_sandbox.ec2 import Ec2Error, Fleet, Machine
from coroner_sandbox.emulator import eventbridge, functions, meter
from coroner_sandbox.emulator.asgi import Asgi, body_of, reply

PREFIX = "/_sandbox/"


def before(app: Asgi, fleet: Fleet) -> Asgi:
    async def route(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(PREFIX):
            return await app(scope, receive, send)
        try:
            result = await _act(fleet, scope["path"].removeprefix(PREFIX), json.loads(await body_of(receive)))
            status, body = 200, json.dumps(result)
        except (Ec2Error, RuntimeError, ValueError) as error:
            status, body = 400, str(error)
        return await reply(send, status, body.encode())

    return route


async def _act(fleet: Fleet, action: str, arguments: dict[str, Any]) -> Any:
    at = time.time() + arguments.pop("after", 0)
    match action:
        case "launch" | "fail_launch":
            instance = getattr(fleet, action)(at, Machine(**arguments.pop("machine")), **arguments)
            return {"id": instance.id, "address": instance.address, "launched_at": at}
        case "stop" | "terminate" | "reclaim":
            return getattr(fleet, action)(at, **arguments).dead_at
        case "start" | "impair" | "tag" | "write":
            getattr(fleet, action)(at, **arguments)
        case "deliver":
            eventbridge.deliver(arguments["event"])
        case "calls":
            return {"times": meter.times[arguments["name"]], "throttled": meter.throttled[arguments["name"]]}
        case "warm":
            await asyncio.to_thread(functions.warm)
        case "ping":
            pass
        case _:
            raise ValueError(f"the sandbox has no action {action}")
    return None
