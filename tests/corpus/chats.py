"""Made-up datasets, and a small model that has a chat template."""

import json
import shutil
from functools import cache

import tokenizer_editor
from tests.corpus.material import ENGLISH, write_lines
from tests.support import build, with_weights

TOOLS = [{"type": "function", "function": {"name": "look_up", "parameters": {"type": "object", "properties": {}}}}]
CALL = {"type": "function", "function": {"name": "look_up", "arguments": {"about": "zqxzqx"}}}


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def chat(question="Hi", answer="Hello there."):
    return {"messages": [said("user", question), said("assistant", answer)]}


def healthy(number):
    """Every third has a system prompt and a tool call."""
    records = [chat(ENGLISH[index % 6], ENGLISH[index % 5][: 20 + index]) for index in range(number)]
    for record in records[2::3]:
        record["messages"][1:1] = [said("assistant", "", tool_calls=[CALL]), said("tool", "Found.")]
        record["messages"].insert(0, said("system", "Be brief."))
        record["tools"] = TOOLS
    return records


def write_records(path, records):
    """A string is written as it stands."""
    return write_lines(path, [each if isinstance(each, str) else json.dumps(each) for each in records])


@cache
def _built(place):
    with tokenizer_editor.open(with_weights(build("chat", place / "start"))) as editor:
        editor.use_starter("chatml-reasoning")
        editor.export(place / "model", weights=True)
    return place / "model"


def chat_model(folder, factory):
    """With the ChatML starter, whose tokens for tools and reasoning are new."""
    return shutil.copytree(_built(factory.getbasetemp() / "chat-model"), folder)
