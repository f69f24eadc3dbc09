"""The tokens that a chat needs."""

import re
from collections.abc import Iterator

from ...core.phrases import count, quote, quote_some
from ...core.schema import examples
from ...core.schema.jinja_source import DEFAULT
from ...core.schema.token import AddedToken
from ...core.schema.vocabulary import MARKER, is_parsed_marker
from ...core.snapshot.generation import stop_obstacle, stop_tokens
from ...core.snapshot.snapshot import Snapshot
from ...encoding.loaders import Loaders
from ...operations.roles import AssignRole
from ..problem import Finding, Fix, applicable, loader_rule
from .behaviour import prober
from .shared import adding_fix, flags_fix, setting_fix, stop_fix
from .templates import trials

_BARRED = re.compile(r"<[|｜][\w▁/-]{1,60}[|｜]>")
_TOOL_RESULT = re.compile(r"\W+(?:tool|function)_?(?:response|result|output)s?\W+", re.IGNORECASE)


def plain_chat(snapshot: Snapshot, loaders: Loaders) -> str:
    return loaders.renderer.render(snapshot, snapshot.templates.get(DEFAULT, ""), examples.PLAIN).text


def turn_end(loaders: Loaders) -> AddedToken | None:
    """The added token that the template writes after an answer, as a loader cuts that text."""
    _, found, ending = plain_chat(loaders.snapshot, loaders).rpartition(examples.ANSWER)
    added, ids = (
        loaders.snapshot.table.by_id,
        loaders.working.ids([ending])[0] if found and loaders.working.report else (),
    )
    return next((added[i] for i in ids if i in added and added[i].content.strip()), None)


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
    if not ((loader or snapshot.own_runtime) and snapshot.templates):
        return
    written = [
        *MARKER.findall(plain_chat(snapshot, loaders)),
        *_BARRED.findall(" ".join(snapshot.templates.values())),
        *_markers_of_tools_and_reasoning(loaders),
    ]
    markers = [name for name in dict.fromkeys(written) if name not in snapshot.table.by_content]
    pieces = (
        loader.ids(markers)
        if loader
        else [snapshot.ids_of(filter(snapshot.is_matched_whole, [name])) for name in markers]
    )
    if found := [(name, ids) for name, ids in zip(markers, pieces, strict=True) if snapshot.id_of(name) not in ids]:
        contents = [name for name, _ in found]
        title = "Add it as a token" if len(found) == 1 else "Add them as tokens"
        split = count(len(found[0][1]), "ordinary piece") if loader else "ordinary pieces"
        fix = adding_fix(title, contents)
        yield Finding(
            snapshot.template_file,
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
            snapshot.template_file,
            f"Rendering a chat and then encoding it starts with {quote(name)} twice (ids {framed[0]}, {framed[1]}). "
            "Use apply_chat_template(tokenize=True), or encode with add_special_tokens=False.",
            fixes=applicable(snapshot, fix) if name == snapshot.roles.get("bos_token") else [],
            setting="chat_template",
        )


@loader_rule("warning", "A turn's end is not a stop token")
def stop_ids_miss_turn_end(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The token that ends the assistant's turn is not a stop id, so generation can run on."""
    end, stops = turn_end(loaders), snapshot.stops
    if end is None or end.id in stops.ids or stop_obstacle(snapshot):
        return
    stopping = quote_some(stop_tokens(snapshot)) or f"id {stops.ids}"
    if stops.are_assumed:
        fixes = [Fix(f"Make {quote(end.content)} the eos token", False, [AssignRole.of("eos", end.content)])]
        outcome = (
            f"{f'the eos token is {stopping}' if stops.ids else 'there is no eos token'}. No config here gives "
            f"the model's stop ids. Unless they include {end.id}, generation can run on past the answer."
        )
    else:
        fixes = applicable(snapshot, stop_fix(end.content))
        outcome = f"stops generation only at {stopping}" if stops.ids else "gives no stop id"
        outcome = f"{stops.file} {outcome}, so the model will run on past its answer."
    message = f"The template ends a turn with {quote(end.content)} (id {end.id}), but {outcome}"
    yield Finding(stops.file, message, [end.content], fixes)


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
            snapshot.token_file,
            f"Decoding with skip_special_tokens deletes {quote_some(lost)}, so a server's parser never sees it.",
            lost,
            [flags_fix("Keep it in decoded text (special off)", lost, special=False)],
        )
