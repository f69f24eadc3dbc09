import json

import pytest

from tokenizer_editor.core import limits
from tokenizer_editor.core.errors import UnreadableError
from tokenizer_editor.core.formats.conversations import read_conversations, write_conversation
from tokenizer_editor.core.schema.examples import EXAMPLES

USER, ASSISTANT = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}
RECORD = json.dumps({"messages": [USER, ASSISTANT]})


@pytest.mark.parametrize(
    "text",
    [
        "user: Hi\nassistant: Hello",
        "\r\nUser: Hi\r\nASSISTANT: Hello\r\n",
        json.dumps([USER, ASSISTANT], indent=2),
        f"\n{RECORD}\r\n\r\n",
        f"[{RECORD}]",
        f"```json\n{RECORD}\n```\n",
        "user: Hi\n\nassistant: Hello\n\n",
        f"{json.dumps(USER)}\n{json.dumps(ASSISTANT)}",
        json.dumps({"prompt": [USER], "completion": [ASSISTANT]}),
        json.dumps({"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]}),
    ],
)
def test_one_conversation_as_people_keep_it(text):
    (conversation,) = read_conversations("a", text)
    assert [(each["role"], each["content"]) for each in conversation.messages] == [
        ("user", "Hi"),
        ("assistant", "Hello"),
    ]
    assert conversation.variables == {}


@pytest.mark.parametrize("text", [f"{RECORD}\n\n{RECORD}\n", f"[{RECORD},\n{RECORD}]", f"{json.dumps([USER])}\n" * 2])
def test_a_dataset_holds_several(text):
    assert len(read_conversations("a", text)) == 2


def test_a_records_other_keys_are_variables():
    record = {
        "messages": [USER],
        "tools": '[{"name": "f"}]',
        "chat_template_kwargs": {"enable_thinking": False},
        "id": 7,
    }
    assert read_conversations("a", json.dumps(record))[0].variables == {
        "tools": [{"name": "f"}],
        "enable_thinking": False,
        "id": 7,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "start each message"),
        ("[]", "expected a list of messages"),
        ('{"text": "Hi"}', "expected a list of messages"),
        ('[{"content": "Hi"}]', "message 1 has no “role”"),
        (f"{RECORD}\n{RECORD[:-1]}", "line 2: this line is cut off"),
        ('{"messages": [\n{"role": "user",}]}', "line 2: JSON allows no trailing comma"),
        (RECORD[:-1] + ', "max_length": 5}', "“max_length” is not a variable"),
        (RECORD[:-1] + ', "tools": [1]}', "“tools” must be a list of objects"),
        ("user: " + "a" * 1_000_000, "the limit is 1,000,000"),
    ],
    ids=range(9),
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(UnreadableError, match=cause):
        list(read_conversations("a", text))


@pytest.mark.parametrize("start", ["", "[", '{"messages": ['])
def test_a_long_conversation_is_refused_before_its_end_is_read(start, monkeypatch):
    monkeypatch.setattr(limits, "PREVIEW_CHARACTERS", 100)
    with pytest.raises(UnreadableError, match="the limit is 100"):
        list(read_conversations("a", start + (json.dumps(USER) + ("," if start else "\n")) * 20 + "broken"))


def test_one_record_of_a_large_dataset_is_read_whatever_the_others_are():
    records = read_conversations("a", f'{RECORD}\n{{"text": 1}}\n' * 20_000)
    assert records[39_998].messages == [USER, ASSISTANT]
    with pytest.raises(UnreadableError, match="record 2: expected"):
        records[1]


def test_sharegpts_system_prompt_and_calls_become_messages():
    turns = [{"from": "human", "value": "Hi"}, {"from": "function_call", "value": '{"name": "f", "arguments": {}}'}]
    system, _, call = read_conversations("a", json.dumps({"system": "Be brief.", "conversations": turns}))[0].messages
    assert system == {"role": "system", "content": "Be brief."} and call["tool_calls"][0]["function"]["name"] == "f"


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_reads_back(name):
    assert list(read_conversations("a", write_conversation(EXAMPLES[name]))) == [EXAMPLES[name]]
