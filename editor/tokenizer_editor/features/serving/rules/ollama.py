"""Ollama's own chat templates, which it puts in the place of any that it thinks it knows."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ....checks.problem import Finding, Fix
from ....checks.rules.sample_chats import plain_chat, render
from ....core.formats.template_files import KEY
from ....core.phrases import quote, quote_some
from ....core.schema import examples
from ....core.schema.jinja_source import DEFAULT
from ....operations.chat_templates import ChangeTemplate
from ..served import Served, spelt_ids, target_rule
from ..targets import OLLAMA

# It writes nothing. Ollama takes a template for one that it knows if fewer than 100 characters differ.
_OWN = (
    "{# This template has markers of its own. Ollama replaces a template that differs from one that it knows in fewer "
    "than 100 characters, and would then prompt the model with the old markers. This comment keeps the two far enough "
    "apart, so leave it here. #}"
)


class _Format(NamedTuple):
    """`shape` is a question and its answer, with a group for each of the `markers`."""

    name: str
    shape: str
    markers: tuple[str, ...]
    # Of the templates that Ollama knows for it.
    longest: int = 700
    has_tools: bool = False


_FORMATS = (
    _Format("ChatML", r"\n?(\S+?)user\n{Q}(\S+)\n\1assistant\n{A}\2", ("<|im_start|>", "<|im_end|>")),
    _Format("Gemma", r"(\S+?)user\n{Q}(\S+)\n\1model\n{A}\2", ("<start_of_turn>", "<end_of_turn>"), 1700),
    _Format(
        "Command R",
        r"(\S+?)<\|USER_TOKEN\|>{Q}(\S+?)\1(\S+?){A}\2",
        ("<|START_OF_TURN_TOKEN|>", "<|END_OF_TURN_TOKEN|>", "<|CHATBOT_TOKEN|>"),
        1400,
    ),
    _Format(
        "Llama 3",
        r"(\S+?)user(\S+)\n\n{Q}(\S+?)\1assistant\2\n\n{A}\3",
        ("<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"),
        4800,
        has_tools=True,
    ),
    _Format("Phi-3 or Zephyr", r"(\S+?)\n{Q}(\S*)\n(\S+)\n{A}", ("<|user|>", "<|end|>", "<|assistant|>")),
    _Format("Mistral", r"(\S+?) {Q} ?(\S+?) ?{A}", ("[INST]", "[/INST]")),
)


def _markers_in(chat: str, format: _Format) -> tuple[str, ...]:
    shape = format.shape.replace("{Q}", re.escape(examples.QUESTION)).replace("{A}", re.escape(examples.ANSWER))
    found = re.search(shape, chat[-2000:])
    return found.groups() if found else ()


def _ids_of_both(served: Served, old: str, new: str) -> str:
    if served.transformers is None:
        return ""
    (ids,) = served.transformers.ids([old])
    return f"The model then reads {spelt_ids(ids)} where it expects id {served.snapshot.id_of(new)}. "


@target_rule(
    OLLAMA, "Read in Ollama 0.33.0-rc2, and seen on 0.24.0.", "warning", "Ollama may use its own template", "both"
)
def ollama_replaces_template(served: Served) -> Iterator[Finding]:
    """The template is a usual one with a marker renamed. On import, Ollama swaps a template that is within 99
    characters of one that it knows for its own, and prompts with the old marker. The editor knows six such formats,
    but not Ollama's own texts.
    """
    snapshot = served.snapshot
    text, chat = snapshot.templates.get(DEFAULT, ""), plain_chat(served.loaders)
    chat = chat.removeprefix(snapshot.roles.get("bos_token", "")) if "bos_token" in text else chat
    for format in _FORMATS:
        if not (markers := _markers_in(chat, format)):
            continue
        # Zephyr has its eos token, or nothing, in the place of Phi-3's end.
        written = [(new, old) for new, old in zip(markers, format.markers, strict=True) if new and new in text]
        renamed = {new: old for new, old in written if not new.endswith(old)}
        is_near = len(text) <= format.longest and (format.has_tools or "tools" not in text) and _OWN not in text
        if is_near and renamed and all(name in snapshot.table.by_content for name in renamed):
            new, old = next(iter(renamed.items()))
            # Jinja drops a line break that follows a comment.
            marked = _OWN + "\n" * text.startswith("\n") + text
            is_same = render(served.loaders, marked, examples.PLAIN).text.endswith(chat)
            yield Finding(
                snapshot.template_file,
                f"This is a {format.name} template but for {quote_some(renamed)}. Ollama is likely to take it for its "
                f"own, and then writes {quote(old)} into every prompt in the place of {quote(new)}, and stops at the "
                f"old markers. {_ids_of_both(served, old, new)}Write a TEMPLATE and stop parameters in your Modelfile. "
                "Or add a long comment to the template, so that Ollama no longer knows it. Ollama 0.33 then uses it as "
                "it is, but 0.24 uses no template at all.",
                list(renamed),
                [Fix("Add a comment, for Ollama 0.33 or later", False, [ChangeTemplate(text=marked)])] * is_same,
                setting=KEY,
            )
        return
