import asyncio
import json
from pathlib import Path
from types import SimpleNamespace

from harness import PATIENCE

import reach


def test_tool_names_match_the_shared_vectors():
    vectors = json.loads((Path(__file__).parents[3] / "registry/toolname/testdata/vectors.json").read_bytes())
    assert [reach.tool_name(v["service"], v["operation"]) for v in vectors] == [v["name"] for v in vectors]


def test_openai_calls_run_concurrently_and_refusals_are_text(agent, caller):
    arrived = []

    @agent.register(acl=["*"])
    async def meet(n: int) -> dict:
        """Wait for a walrus."""
        arrived.append(n)
        while len(arrived) < 2:
            await asyncio.sleep(0.01)
        return {"n": n}

    agent.start()
    name = f"{agent.name}__meet"
    asked = [(name, '{"n":9007199254740993}'), (name, '{"n":2}'), (name, '{"n":"x"}'), (name, "{"), ("other", "{}")]
    calls = [SimpleNamespace(id=f"c{i}", function={"name": n, "arguments": a}) for i, (n, a) in enumerate(asked)]

    async def main():
        tools = await caller.tools(query="walrus", limit=1)
        assert [tool["function"]["name"] for tool in tools.openai] == [name]
        assert await tools.run({"role": "assistant", "content": "Done."}) == []
        return await tools.run({"choices": [{"message": SimpleNamespace(tool_calls=calls)}]}, timeout=PATIENCE)

    messages = asyncio.run(main())
    assert messages[0] == {"role": "tool", "tool_call_id": "c0", "content": '{"n":9007199254740993}'}
    for message, text in zip(messages[1:], ['{"n":2}', "invalid_payload", "not JSON", "no tool"], strict=True):
        assert text in message["content"]


def test_anthropic_calls_and_a_payload_that_is_no_object(agent, caller):
    schema = {"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}}

    @agent.register(acl=["*"], schema=schema)
    def count(payload) -> int:
        return len(payload)

    agent.start()
    tools = caller.blocking.tools(agent.name)
    (tool,) = tools.anthropic
    assert tool in caller.blocking.tools().anthropic
    assert tool["input_schema"]["properties"]["payload"]["items"] == {"$ref": "#/properties/payload/$defs/n"}
    use = {"type": "tool_use", "name": tool["name"]}
    blocks = [{"type": "text"}, use | {"id": "a", "input": {"payload": []}}, use | {"id": "b", "input": {}}]
    (message,) = tools.run(SimpleNamespace(content=blocks))
    assert message["role"] == "user"
    assert message["content"][0] == {"type": "tool_result", "tool_use_id": "a", "content": "0", "is_error": False}
    assert message["content"][1]["is_error"]
