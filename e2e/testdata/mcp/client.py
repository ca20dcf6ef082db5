"""Uses server-everything with the official Python client, over HTTP and stdio.

Arguments: the URL of /mcp, a token, the CA file, and a command that serves stdio.
"""

import asyncio
import ssl
import sys

import httpx
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client


async def use_tools(transport) -> None:
    async with transport as (read, write, *_), ClientSession(read, write) as session:
        await session.initialize()
        names = [tool.name for tool in (await session.list_tools()).tools]
        assert "everything__echo" in names and "everything__get-env" not in names, names
        echoed = await session.call_tool("everything__echo", {"message": "你好"})
        assert "你好" in echoed.content[0].text, echoed
        weather = await session.call_tool(
            "everything__get-structured-content", {"location": "Chicago"}
        )
        assert weather.structuredContent, weather
        denied = await session.call_tool("everything__get-env", {})
        assert denied.isError and "permission_denied" in denied.content[0].text, denied


async def main(url: str, token: str, ca: str, command: str, *args: str) -> None:
    trust = ssl.create_default_context(cafile=ca)
    async with httpx.AsyncClient(
        verify=trust, headers={"Authorization": f"Bearer {token}"}, timeout=30
    ) as http:
        await use_tools(streamable_http_client(url, http_client=http))
    await use_tools(
        stdio_client(StdioServerParameters(command=command, args=list(args)))
    )
    print("all is well")


asyncio.run(main(*sys.argv[1:]))
