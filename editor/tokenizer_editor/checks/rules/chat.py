"""The tokens that a chat needs."""

import re
from collections.abc import Iterator
from itertools import takewhile

from ...core.formats import names
from ...core.phrases import count, quote, quote_some
from ...core.schema import examples
from ...core.schema.token import AddedToken, make_token
from ...core.schema.vocabulary import MARKER, is_parsed_marker
from ...core.snapshot.generation import generates_text, served_stop_ids, stop_tokens
from ...core.snapshot.snapshot import Snapshot
from ...encoding.loaders import Loaders
from ...operations.adding import AddTokens
from ...operations.roles import AssignRole
from ..problem import Finding, Fix, applicable, loader_rule
from .behaviour import prober
from .row_warnings import warning_of_rows
from .sample_chats import SampleChat, render, sample_chats
from .settings import pad_fixes
from .shared import adding_fix, also, flags_fix, setting_fix, stop_fix
from .templates import trials

_BARRED = re.compile(r"<[|｜][\w▁/-]{1,60}[|｜]>")
_TOOL_RESULT = re.compile(r"\W+(?:tool|function)_?(?:response|result|output)s?\W+", re.IGNORECASE)
_MEDIA_PLACEHOLDER = re.compile(r"\W+(?:image|video|audio)(?:_\d+)?\W+")


def _control_tokens(loaders: Loaders, text: str) -> list[AddedToken]:
    """Those that a loader cuts this text into: added tokens, and base entries that have a role or look like markers."""
    snapshot, found = loaders.snapshot, []
    for token_id in loaders.working.ids([text])[0] if text and loaders.working.report else ():
        name, added = snapshot.name_of(token_id) or "", snapshot.table.by_id.get(token_id)
        # The unknown token stands for other text than its own.
        if name.strip() and name in text and (added or snapshot.roles_of(name) or MARKER.fullmatch(name)):
            found.append(added or make_token(token_id, name, {}))
    return found


def _between_turns(loaders: Loaders, chat: SampleChat) -> list[AddedToken]:
    """What the template writes between an answer and the next question."""
    text = render(loaders, chat.template, examples.SEVERAL_TURNS).text
    between, found, _ = text.partition(examples.ANSWER)[2].partition(examples.FOLLOW_UP)
    return _control_tokens(loaders, between if found else "")


def _turn_end(loaders: Loaders, chat: SampleChat) -> AddedToken | None:
    _, found, ending = chat.text.rpartition(examples.ANSWER)
    if len(closing := _control_tokens(loaders, ending if found else "")) < 2:
        return next(iter(closing), None)
    # Some formats close the answer and then the turn. An eos that follows only the last turn closes neither.
    pairs = zip(closing, _between_turns(loaders, chat), strict=False)
    always, stops = takewhile(lambda pair: pair[0] == pair[1], pairs), served_stop_ids(loaders.snapshot)
    return next((token for token, _ in always if token.id in stops), closing[0])


def turn_ends(loaders: Loaders) -> list[AddedToken]:
    """The token that ends an answer in the tokenizer's template, and then in the processor's if that is another."""
    ends = filter(None, (_turn_end(loaders, chat) for chat in sample_chats(loaders)))
    return list({end.id: end for end in ends}.values())


def turn_end(loaders: Loaders) -> AddedToken | None:
    return next(iter(turn_ends(loaders)), None)


def _written_markers(loaders: Loaders) -> Iterator[tuple[str, str]]:
    """Each with the file of the template that writes it."""
    for chat in sample_chats(loaders):
        yield from ((name, chat.file) for name in MARKER.findall(chat.text))
    for trial in trials(loaders):
        written = _BARRED.findall(trial.text)
        for example in (examples.TOOLS, examples.REASONING) if trial.is_runnable else ():
            # A tool prompt also holds tags that are only prose, such as <tools> and <function-name>.
            tags = MARKER.findall(render(loaders, trial.text, example).text)
            written += [name for name in tags if is_parsed_marker(name) or _TOOL_RESULT.fullmatch(name)]
        yield from ((name, trial.choice.files_in(loaders.snapshot)[0].name) for name in written)


@loader_rule("warning", "A chat marker is not a token", reads="both")
def template_marker_not_token(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The chat template writes a marker that is not a token, so the model sees ordinary pieces."""
    loader = prober(loaders)
    if not (loader or snapshot.own_runtime):
        return
    files: dict[str, str] = {}
    for name, file in _written_markers(loaders):
        # A model's own processor replaces such a placeholder before the tokenizer sees it.
        is_replaced = snapshot.architecture.has_own_code and _MEDIA_PLACEHOLDER.fullmatch(name)
        if name not in snapshot.table.by_content and not is_replaced:
            files.setdefault(name, file)
    markers = list(files)
    pieces = (
        loader.ids(markers)
        if loader and markers
        else [snapshot.ids_of(filter(snapshot.is_matched_whole, [name])) for name in markers]
    )
    if found := [(name, ids) for name, ids in zip(markers, pieces, strict=True) if snapshot.id_of(name) not in ids]:
        contents = [name for name, _ in found]
        title = "Add it as a token" if len(found) == 1 else "Add them as tokens"
        split = count(len(found[0][1]), "ordinary piece") if loader else "ordinary pieces"
        fix = warning_of_rows(snapshot, adding_fix(title, contents), *contents)
        yield Finding(
            files[contents[0]],
            f"The chat template writes {quote_some(contents)}, which no token spells. The model gets "
            f"{quote(contents[0])} as {split}, and has to write each of them. "
            "Leave it if the model was trained that way.",
            contents,
            [fix] if loader else applicable(snapshot, fix),
            setting="chat_template",
        )


def _why_split(snapshot: Snapshot, name: str) -> str | None:
    token = snapshot.table.by_content.get(name)
    if token is None:
        return "it is not an added token" if snapshot.roles_of(name) else None
    if token.special and snapshot.settings.get("split_special_tokens") is True:
        return "split_special_tokens is on"
    return "it has single_word" if token.single_word else None


def _matching_fix(snapshot: Snapshot, contents: list[str]) -> Fix:
    if (token := snapshot.table.by_content.get(contents[0])) is None:
        return Fix("Make it an added token, keeping its id", True, [AddTokens(tokens=list(contents), special=True)])
    if token.special and snapshot.settings.get("split_special_tokens") is True:
        return setting_fix("Turn split_special_tokens off", False, "split_special_tokens", False)
    return flags_fix("Match it beside letters too (single_word off)", contents, single_word=False)


@loader_rule("warning", "A chat's token is split")
def chat_token_not_matched(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The template writes a token, but a loader cuts it into ordinary pieces there.

    The cause is `single_word`, `split_special_tokens`, or a role that is only a base entry.
    """
    found: dict[str, dict[str, tuple[str, str]]] = {}
    for chat in sample_chats(loaders):
        for name in dict.fromkeys(MARKER.findall(chat.text)):
            if (token_id := snapshot.id_of(name)) is None or (why := _why_split(snapshot, name)) is None:
                continue
            for loader in loaders.real:
                if loader.ids([chat.text])[0].count(token_id) < chat.text.count(name):
                    found.setdefault(why, {}).setdefault(name, (chat.file, loader.label))
    for why, places in found.items():
        contents, (file, label) = list(places), next(iter(places.values()))
        yield Finding(
            file,
            f"In a chat, {label} cuts {quote(contents[0])} into ordinary pieces, because {why}. "
            f"The model does not get its id there.{also(contents)}",
            contents,
            applicable(snapshot, _matching_fix(snapshot, contents)),
            why,
        )


@loader_rule("warning", "Chats can start with bos twice")
def double_bos(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The template and the post-processor both add the first token, so rendering and then encoding gives it twice."""
    if (loader := prober(loaders)) is None:
        return
    for chat in sample_chats(loaders):
        (bare,), (framed,) = loader.ids([chat.text]), loader.ids([chat.text], special=True)
        if len(framed) > 1 and framed[0] == framed[1] and bare[:2] != framed[:2]:
            fix = setting_fix("Stop adding it when encoding", False, "add_bos_token", False)
            name = snapshot.name_of(framed[0]) or ""
            yield Finding(
                chat.file,
                f"Rendering a chat and then encoding it starts with {quote(name)} twice (ids {framed[0]}, "
                f"{framed[1]}). Use apply_chat_template(tokenize=True), or encode with add_special_tokens=False.",
                fixes=applicable(snapshot, fix) if name == snapshot.roles.get("bos_token") else [],
                setting="chat_template",
            )
            return


def _next_openings(loaders: Loaders) -> list[AddedToken]:
    """Where nothing closes an answer, as in GLM's format, the model ends it by opening the user's turn."""
    stops = set(loaders.snapshot.stops.ids)
    between = (_between_turns(loaders, chat) for chat in sample_chats(loaders))
    return [tokens[0] for tokens in between if tokens and stops.isdisjoint(token.id for token in tokens)][:1]


@loader_rule("warning", "A turn's end is not a stop token")
def stop_ids_miss_turn_end(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The token that ends the assistant's turn is not a stop id, so generation can run on."""
    if not generates_text(snapshot):
        return
    stops = snapshot.stops
    stopping = quote_some(stop_tokens(snapshot)) or f"id {stops.ids}"
    for end in turn_ends(loaders) or ([] if stops.are_assumed else _next_openings(loaders)):
        if end.id in stops.ids:
            continue
        if stops.are_assumed:
            fixes = [Fix(f"Make {quote(end.content)} the eos token", False, [AssignRole.of("eos", end.content)])]
            outcome = (
                f"{f'the eos token is {stopping}' if stops.ids else 'there is no eos token'}. No config here gives "
                f"the model's stop ids. Unless they include {end.id}, generation can run on past the answer."
            )
        else:
            fixes = applicable(snapshot, warning_of_rows(snapshot, stop_fix(end.content), end.content))
            outcome = f"stops generation only at {stopping}" if stops.ids else "gives no stop id"
            outcome = f"{stops.file} {outcome}, so the model will run on past its answer."
        message = f"The template ends a turn with {quote(end.content)} (id {end.id}), but {outcome}"
        yield Finding(stops.file, message, [end.content], fixes)


@loader_rule("warning", "The pad token ends a turn")
def pad_ends_turn(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The pad token is not eos, but the template ends a turn with it. Collators mask it all the same."""
    pad = snapshot.roles.get("pad_token")
    if pad is None or pad == snapshot.roles.get("eos_token") or not generates_text(snapshot):
        return
    if any(end.content == pad for end in turn_ends(loaders)):
        yield Finding(
            names.CONFIG,
            f"{quote(pad)} is the pad token, and the template ends a turn with it. Collators that mask padding also "
            "mask the end of every answer, so a fine-tuned model may never stop.",
            fixes=pad_fixes(snapshot),
            setting="pad_token",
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
    lost = [token.content for token, text in zip(markers, decoded, strict=True) if not text]
    if lost and generates_text(snapshot):
        yield Finding(
            snapshot.token_file,
            f"Decoding with skip_special_tokens deletes {quote_some(lost)}, so a server's parser never sees it.",
            lost,
            [flags_fix("Keep it in decoded text (special off)", lost, special=False)],
        )
