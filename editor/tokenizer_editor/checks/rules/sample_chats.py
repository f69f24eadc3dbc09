"""What a folder's templates make of the example conversations, whichever shape of message they take."""

from dataclasses import replace
from typing import NamedTuple

from ...core.schema import examples
from ...core.schema.conversation import Conversation
from ...core.schema.jinja_source import DEFAULT
from ...core.snapshot.template_choice import TemplateChoice, template_choices
from ...encoding.loaders import Loaders
from ...encoding.worker.protocol import Rendered


def _in_parts(conversation: Conversation) -> Conversation:
    messages = [
        {**each, "content": [{"type": "text", "text": each["content"]}]} if isinstance(each["content"], str) else each
        for each in conversation.messages
    ]
    return replace(conversation, messages=messages)


def render(loaders: Loaders, template: str, conversation: Conversation, with_trained: bool = False) -> Rendered:
    """Many multimodal templates raise on a content that is a string, or leave it out. They get a list of parts."""

    def as_given(given: Conversation) -> Rendered:
        return loaders.renderer.render(loaders.snapshot, template, given)

    plain = as_given(examples.PLAIN)
    takes_parts = (
        examples.QUESTION not in plain.text
        and not fails_on_anything(plain)
        and examples.QUESTION in as_given(_in_parts(examples.PLAIN)).text
    )
    given = _in_parts(conversation) if takes_parts else conversation
    return loaders.renderer.render(loaders.snapshot, template, given, with_trained=with_trained)


def fails_on_anything(result: Rendered) -> bool:
    """A syntax error or an endless loop, which has no line, would only come again, and be as slow."""
    return result.syntax or (result.broken and result.line is None)


class SampleChat(NamedTuple):
    """A question and its answer, as one template writes them."""

    choice: TemplateChoice
    file: str
    template: str
    text: str


def sample_chats(loaders: Loaders) -> list[SampleChat]:
    """That of the tokenizer's default template, and then that of the processor's own."""
    snapshot, found = loaders.snapshot, []
    for choice in template_choices(snapshot):
        template = choice.text_in(snapshot)
        if choice.name == DEFAULT and (text := render(loaders, template, examples.PLAIN).text):
            found.append(SampleChat(choice, choice.files_in(snapshot)[0].name, template, text))
    return found


def plain_chat(loaders: Loaders) -> str:
    return next((chat.text for chat in sample_chats(loaders)), "")
