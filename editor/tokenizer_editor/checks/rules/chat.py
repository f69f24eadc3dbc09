"""The chat template, rendered and tokenized."""

import re
from collections.abc import Iterator

from ...encoding.loaders import Loaders
from ...encoding.worker.protocol import Rendered
from ...formats import names
from ...formats.model_config import ModelConfigFile
from ...formats.processor_files import ProcessorFile
from ...formats.referring import ids_in
from ...formats.templates import is_copy
from ...model.escapes import count, quote, quote_some
from ...model.template import DEFAULT
from ...model.vocabulary import MARKER
from ...operations.adding import AddTokens
from ...operations.repairs.references import WriteTokenIds
from ...operations.roles import AssignRole
from ...snapshot.snapshot import Snapshot
from ..problem import Finding, Fix, applicable, loader_rule
from .behaviour import prober
from .shared import flags_fix, setting_fix, token_file

_ANSWER = "Certainly"
_CONVERSATION = ({"role": "user", "content": "Hello"}, {"role": "assistant", "content": _ANSWER})
_BARRED = re.compile(r"<[|｜][\w▁/-]{1,60}[|｜]>")
_PARSED = re.compile(
    r"\W*(?:tool[_▁]?calls?(?:[_▁](?:begin|end|start))?|function[_▁]?calls?|think(?:ing)?|python_tag)\W*",
    re.IGNORECASE,
)


def template_file(snapshot: Snapshot) -> str:
    return names.TEMPLATE if names.TEMPLATE in snapshot.files else names.CONFIG


def _render(snapshot: Snapshot, loaders: Loaders, name: str = DEFAULT) -> Rendered:
    return loaders.renderer.render(snapshot, snapshot.templates.get(name, ""), _CONVERSATION, prompt=False)


@loader_rule("error", "The chat template fails")
def template_fails(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """A chat template has a syntax error, or fails on a plain two-turn conversation."""
    for name in snapshot.templates:
        result = _render(snapshot, loaders, name)
        # Other templates than the default need tools or documents to render.
        if result.broken and (name == DEFAULT or result.syntax):
            where = f" on line {result.line}" if result.line else ""
            message = f"The {name} chat template fails{where}: {result.error}"
            yield Finding(
                template_file(snapshot),
                message,
                key=name,
                severity=None if result.syntax else "warning",
                setting="chat_template",
            )
    for file in snapshot.files_of(ProcessorFile):
        for name, text in file.templates.items():
            if is_copy(text, snapshot.templates.get(name)):
                continue
            # A processor's template takes messages of other shapes, so only its syntax is judged.
            if (result := loaders.renderer.render(snapshot, text, _CONVERSATION, prompt=False)).syntax:
                message = f"The processor's chat template fails on line {result.line}: {result.error}"
                yield Finding(file.name, message, key=(file.name, name), setting="chat_template")


@loader_rule("warning", "A chat marker is not a token")
def template_marker_not_token(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The chat template writes a marker that is not a token, so the model sees ordinary pieces."""
    loader = prober(loaders)
    if loader is None or not snapshot.templates:
        return
    written = [
        *MARKER.findall(_render(snapshot, loaders).text),
        *_BARRED.findall(" ".join(snapshot.templates.values())),
    ]
    markers = [name for name in dict.fromkeys(written) if name not in snapshot.table.by_content]
    if found := [
        (name, ids) for name, ids in zip(markers, loader.ids(markers), strict=True) if snapshot.id_of(name) not in ids
    ]:
        contents = [name for name, _ in found]
        yield Finding(
            template_file(snapshot),
            f"The chat template writes {quote_some(contents)}, which no token spells: {quote(contents[0])} is "
            f"{count(len(found[0][1]), 'ordinary piece')}.",
            contents,
            [
                Fix(
                    f"Add as special {'token' if len(found) == 1 else 'tokens'}",
                    False,
                    [AddTokens(tokens=list(contents), special=True)],
                )
            ],
            setting="chat_template",
        )


@loader_rule("warning", "Chats can start with bos twice")
def double_bos(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The template and the post-processor both add the first token, so rendering and then encoding gives it twice."""
    loader = prober(loaders)
    if loader is None or not (text := _render(snapshot, loaders).text):
        return
    (bare,), (framed,) = loader.ids([text]), loader.ids([text], special=True)
    if len(framed) > 1 and framed[0] == framed[1] and bare[:2] != framed[:2]:
        fix = setting_fix("Stop adding it when encoding", False, "add_bos_token", False)
        name = snapshot.name_of(framed[0]) or ""
        yield Finding(
            template_file(snapshot),
            f"Rendering a chat and then encoding it starts with {quote(name)} twice (ids {framed[0]}, {framed[1]}). "
            "Use apply_chat_template(tokenize=True), or encode with add_special_tokens=False.",
            fixes=applicable(snapshot, fix) if name == snapshot.roles.get("bos_token") else [],
            setting="chat_template",
        )


@loader_rule("warning", "A turn's end is not a stop token")
def stop_ids_miss_turn_end(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The token that ends the assistant's turn is not a stop id, so generation runs on."""
    _, found, ending = _render(snapshot, loaders).text.rpartition(_ANSWER)
    if not found or not loaders.working.report:
        return
    added = snapshot.table.by_id
    end = next((added[i] for i in loaders.working.ids([ending])[0] if i in added and added[i].content.strip()), None)
    if end is None:
        return
    configs = (snapshot.file(name, ModelConfigFile) for name in (names.GENERATION_CONFIG, names.MODEL_CONFIG))
    config = next((file for file in configs if file and "eos_token_id" in file.value), None)
    stops = ids_in(config.value["eos_token_id"]) if config else snapshot.ids_of([snapshot.roles.get("eos_token", "")])
    if end.id not in stops:
        if config:
            widen = WriteTokenIds(tokens=[end.content], file=config.name, key="eos_token_id", append=True)
            fix = Fix(f"Add {end.id} to the stop ids", True, [widen])
        else:
            fix = Fix(
                f"Make {quote(end.content)} the eos token",
                False,
                [AssignRole.of("eos", end.content)],
            )
        yield Finding(
            config.name if config else names.CONFIG,
            f"The template ends a turn with {quote(end.content)} (id {end.id}), but "
            + (
                f"generation stops only on {stops}"
                if config
                else f"the eos token is id {stops} and no generation_config.json adds it"
            )
            + ", so the model will run on.",
            [end.content],
            [fix],
        )


@loader_rule("warning", "Decoding deletes a tool marker")
def tool_marker_lost_in_decoding(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """A tool-call or reasoning marker is special, so decoding with skip_special_tokens removes it before any parser
    sees it.
    """
    loader = prober(loaders)
    markers = [
        t
        for t in snapshot.table.tokens
        if t.special and _PARSED.fullmatch(t.content) and not snapshot.roles_of(t.content)
    ]
    decoded = (
        loader.texts([[token.id] for token in markers], skip_special=True)
        if loader
        else [token.content for token in markers]
    )
    if lost := [token.content for token, text in zip(markers, decoded, strict=True) if not text]:
        yield Finding(
            token_file(snapshot),
            f"Decoding with skip_special_tokens deletes {quote_some(lost)}, so a server's parser never sees it.",
            lost,
            [flags_fix("Keep it in decoded text (special off)", lost, special=False)],
        )
