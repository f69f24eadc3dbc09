"""The tokens that a chat needs."""

import re
from collections.abc import Iterator

from ...core.formats import names
from ...core.formats.model_config import ModelConfigFile
from ...core.formats.referring import ids_in
from ...core.phrases import count, quote, quote_some
from ...core.schema import examples
from ...core.schema.jinja_source import DEFAULT
from ...core.schema.vocabulary import MARKER, is_parsed_marker
from ...core.snapshot.snapshot import Snapshot
from ...encoding.loaders import Loaders
from ...features.gguf.stop_names import stopping_names
from ...operations.repairs.references import WriteTokenIds
from ...operations.roles import AssignRole
from ..problem import Finding, Fix, applicable, loader_rule
from .behaviour import prober
from .shared import adding_fix, flags_fix, setting_fix, token_file
from .templates import trials

_BARRED = re.compile(r"<[|｜][\w▁/-]{1,60}[|｜]>")
_TOOL_RESULT = re.compile(r"\W+(?:tool|function)_?(?:response|result|output)s?\W+", re.IGNORECASE)


def template_file(snapshot: Snapshot) -> str:
    return next((name for name in (names.GGUF, names.TEMPLATE) if name in snapshot.files), names.CONFIG)


def plain_chat(snapshot: Snapshot, loaders: Loaders) -> str:
    return loaders.renderer.render(snapshot, snapshot.templates.get(DEFAULT, ""), examples.PLAIN).text


def _markers_of_tools_and_reasoning(loaders: Loaders) -> Iterator[str]:
    """A tool prompt also holds tags that are only prose, such as <tools> and <function-name>."""
    for trial in trials(loaders):
        for example in (examples.TOOLS, examples.REASONING) if trial.is_runnable else ():
            written = MARKER.findall(trial.render(example).text)
            yield from (name for name in written if is_parsed_marker(name) or _TOOL_RESULT.fullmatch(name))


@loader_rule("warning", "A chat marker is not a token", reads="both")
def template_marker_not_token(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The chat template writes a marker that is not a token, so the model sees ordinary pieces."""
    loader = prober(loaders)
    if not ((loader or snapshot.gguf) and snapshot.templates):
        return
    written = [
        *MARKER.findall(plain_chat(snapshot, loaders)),
        *_BARRED.findall(" ".join(snapshot.templates.values())),
        *_markers_of_tools_and_reasoning(loaders),
    ]
    markers = [name for name in dict.fromkeys(written) if name not in snapshot.table.by_content]
    # In a GGUF, only an added token is matched whole, or a name that llama.cpp stops at.
    pieces = (
        loader.ids(markers) if loader else [snapshot.ids_of(stopping_names({name}.__contains__)) for name in markers]
    )
    if found := [(name, ids) for name, ids in zip(markers, pieces, strict=True) if snapshot.id_of(name) not in ids]:
        contents = [name for name, _ in found]
        title = "Add it as a token" if len(found) == 1 else "Add them as tokens"
        split = count(len(found[0][1]), "ordinary piece") if loader else "ordinary pieces"
        fix = adding_fix(title, contents)
        yield Finding(
            template_file(snapshot),
            f"The chat template writes {quote_some(contents)}, which no token spells. The model gets "
            f"{quote(contents[0])} as {split}, and has to write each of them. "
            "Leave it if the model was trained that way.",
            contents,
            [fix] if loader else applicable(snapshot, fix),
            setting="chat_template",
        )


@loader_rule("warning", "Chats can start with bos twice")
def double_bos(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The template and the post-processor both add the first token, so rendering and then encoding gives it twice."""
    loader = prober(loaders)
    if loader is None or not (text := plain_chat(snapshot, loaders)):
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
    """The token that ends the assistant's turn is not a stop id, so generation can run on."""
    _, found, ending = plain_chat(snapshot, loaders).rpartition(examples.ANSWER)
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
            fix = Fix(f"Stop at {quote(end.content)} too", True, [widen])
        else:
            fix = Fix(
                f"Make {quote(end.content)} the eos token",
                False,
                [AssignRole.of("eos", end.content)],
            )
        stopping = quote_some(filter(None, map(snapshot.name_of, stops))) or f"id {stops}"
        if config:
            outcome = f"{config.name} stops generation only at {stopping}, so the model will run on past its answer."
        else:
            outcome = (
                f"{f'the eos token is {stopping}' if stops else 'there is no eos token'}. No config here gives "
                f"the model's stop ids. Unless they include {end.id}, generation can run on past the answer."
            )
        yield Finding(
            config.name if config else names.CONFIG,
            f"The template ends a turn with {quote(end.content)} (id {end.id}), but {outcome}",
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
        if t.special and is_parsed_marker(t.content) and not snapshot.roles_of(t.content)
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
