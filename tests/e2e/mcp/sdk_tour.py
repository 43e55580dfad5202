"""Tours several places through the Python SDK, and prints what it saw at each."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters, types


async def sample(_context, params):
    content = params.messages[0].content
    return types.CreateMessageResult(role="assistant", model="mirror", content=content)


async def roots(_context):
    return types.ListRootsResult(roots=[types.Root(uri="file:///work")])


async def tour_everything(client):
    steps = []

    async def note(progress, *_):
        steps.append(progress)

    long = {"duration": 0.2, "steps": 2}
    resources = await client.list_resources()
    return [
        await client.call_tool("echo", {"message": "é😀"}),
        await client.list_tools(),
        await client.call_tool("get-structured-content", {"location": "Chicago"}),
        await client.call_tool("trigger-sampling-request", {"prompt": "hello"}),
        await client.call_tool("get-roots-list", {}),
        await client.call_tool("trigger-long-running-operation", long, progress_callback=note),
        await client.get_prompt("args-prompt", {"city": "Oslo"}),
        await client.read_resource(resources.resources[0].uri),
        resources,
        steps[:1],
    ]


async def tour_adder(client):
    sum_ = await client.call_tool("add", {"a": 1, "b": 2})
    return [client.protocol_version, await client.list_tools(), sum_]


async def main():
    for tour, (program, *arguments) in json.loads(sys.argv[1]):
        place = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
        async with Client(place, sampling_callback=sample, list_roots_callback=roots) as client:
            seen = await {"everything": tour_everything, "adder": tour_adder}[tour](client)
        print(json.dumps(seen, default=lambda model: model.model_dump(mode="json")))


asyncio.run(main())
