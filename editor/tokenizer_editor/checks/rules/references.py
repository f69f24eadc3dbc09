"""Names and ids in the tokenizer's own files that refer to tokens: roles, the post-processor and padding."""

import difflib
import unicodedata
from collections.abc import Iterator

from ...core.formats import names
from ...core.formats.role_files import LIST
from ...core.phrases import count, id_phrase, quote, quote_some
from ...core.schema.roles import role_label
from ...core.snapshot.families.pegasus import Pegasus
from ...core.snapshot.families.t5 import T5
from ...core.snapshot.families.whisper import ENTRIES_ARE_LOST, Whisper
from ...core.snapshot.generation import FRAME_SETTINGS, framed_by, is_static
from ...core.snapshot.snapshot import Snapshot
from ...operations.adding import AddTokens
from ...operations.flags import ListTokens
from ...operations.placing import implied_tokens
from ...operations.repairs.agreement import UnifyNames
from ...operations.repairs.references import (
    CorrectPadding,
    CorrectPostProcessor,
    CorrectUnknownToken,
    Reframe,
    right_reference,
)
from ...operations.roles import AssignRole
from ...operations.usual_flags import is_plain_text
from ..problem import Finding, Fix, applicable, file_rule
from .row_warnings import warning_of_rows
from .shared import flags_fix, key_fix, known_vocabulary, setting_fix


def _skeleton(name: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKC", name).lower().replace("▁", "_") if c.isprintable()).strip()


def lookalike(snapshot: Snapshot, name: str) -> str | None:
    markers = snapshot.vocabulary.markers if snapshot.vocabulary else []
    known = {_skeleton(other): other for other in (*markers, *list(snapshot.table.by_content)[:5000])}
    close = difflib.get_close_matches(_skeleton(name), known, n=1, cutoff=0.8)
    return known[close[0]] if close else None


@file_rule("error", "A special token does not exist")
def unknown_role_token(snapshot: Snapshot) -> Iterator[Finding]:
    """A role or the special list names no token. transformers silently makes up a new, untrained one."""
    unknown = implied_tokens(snapshot) if known_vocabulary(snapshot) else []
    if snapshot.vocabulary is None and snapshot.table.tokens and snapshot.has_decoder:
        named = list(dict.fromkeys(snapshot.roles.values()))
        unknown = [name for name in named if snapshot.id_of(name) is None]
        # A new config lists none of its class's usual tokens: the vocabulary will bring them.
        if unknown == named:
            unknown = [name for name in named if name not in snapshot.family.default_roles.values()]
    for index, name in enumerate(unknown, snapshot.size):
        if roles := snapshot.roles_of(name):
            adding = Fix("Add it as a new token", False, [AddTokens(tokens=[name], special=True)])
            fixes = [warning_of_rows(snapshot, adding, name)]
            similar = lookalike(snapshot, name)
            if similar:
                steps = [UnifyNames(names={name: similar}), *(AssignRole.of(role, similar) for role in roles)]
                using = Fix(f"Use {quote(similar)}", _skeleton(similar) == _skeleton(name), steps)
                fixes.insert(0, warning_of_rows(snapshot, using, similar))
            odd = [f"U+{ord(c):04X}" for c in dict.fromkeys(name) if not c.isascii() and similar and c not in similar]
            yield Finding(
                names.CONFIG,
                f"The {' and '.join(map(role_label, roles))} role names {quote(name)}, which is not a token. "
                + (
                    f"transformers makes up a new one at id {index}."
                    if snapshot.vocabulary
                    else "transformers may make up a new one."
                )
                + (f" Did you mean {quote(similar)}?" if similar else "")
                + (f" The name holds {', '.join(odd)}." if odd else ""),
                fixes=applicable(snapshot, *fixes),
                key=roles[0],
                severity=None if snapshot.vocabulary else "warning",
                setting=roles[0],
            )
    if listed := [name for name in unknown if not snapshot.roles_of(name)]:
        adding = Fix("Add to every file, with the ids that load", True, [AddTokens(tokens=list(listed), special=True)])
        yield Finding(
            names.CONFIG,
            f"The special list names {quote_some(listed)}, which no file has as a token. "
            "transformers adds it; tokenizers does not.",
            listed,
            applicable(
                snapshot,
                warning_of_rows(snapshot, adding, *listed),
                Fix("Take off the list", False, [ListTokens(tokens=listed, unset=True)]),
            ),
            severity="warning",
        )


def _is_forced_plain(snapshot: Snapshot, name: str) -> bool:
    return snapshot.family.forces_flags and name in snapshot.base_ids


@file_rule("warning", "A role's token is not special")
def role_token_not_special(snapshot: Snapshot) -> Iterator[Finding]:
    """A role's token is not marked special. transformers makes it special; the tokenizers library does not."""
    added = snapshot.table.by_content
    if plain := [
        name
        for name in dict.fromkeys(snapshot.written_roles.values())
        if name and name in added and not added[name].special and not _is_forced_plain(snapshot, name)
    ]:
        message = (
            f"{quote_some(plain)} has a role but is not special, "
            "so decoding skips it in transformers and not in tokenizers."
        )
        yield Finding(names.CONFIG, message, plain, [flags_fix("Make it special", plain, special=True)])


@file_rule("error", "The post-processor has a wrong id")
def post_processor_id(snapshot: Snapshot) -> Iterator[Finding]:
    """The post-processor pairs a token with another id, or names a token that it does not define.

    No loader checks this. A wrong id is a note in a static embedding model, which asks for no special tokens.
    """
    if snapshot.tokenizer is None:
        return
    is_unused = is_static(snapshot)
    for name in snapshot.tokenizer.undefined_processor_names:
        yield Finding(
            names.TOKENIZER,
            f"The post-processor uses {quote(name)} but does not define it, so encoding panics.",
            key=name,
        )
    for name, written in dict.fromkeys(snapshot.tokenizer.processor_references):
        if (real := snapshot.id_of(name)) != written:
            owner = snapshot.name_of(written)
            right = right_reference(snapshot, name, written)
            fixes = (
                [Fix(f"Use {quote(right[0])}, id {right[1]}", True, [CorrectPostProcessor(token=name)])]
                if right
                else []
            )
            yield Finding(
                names.TOKENIZER,
                f"The post-processor adds id {written} for {quote(name)}, "
                f"which {'is no token' if real is None else f'is id {real}'}. "
                + (
                    "A static embedding model asks for no special tokens, so only other programs get the wrong one."
                    if is_unused
                    else f"Every encoding gets {'an id that no token has' if owner is None else quote(owner)} instead."
                ),
                [name],
                fixes,
                severity="note" if is_unused else None,
            )


@file_rule("warning", "Texts are framed with another token")
def post_processor_role(snapshot: Snapshot) -> Iterator[Finding]:
    """The post-processor frames a sequence with another token than the role names."""
    for side, _ in () if snapshot.family.frames_with_language else FRAME_SETTINGS.values():
        framing = framed_by(snapshot, side)
        roles = {role: snapshot.roles[role] for role in snapshot.family.framing_roles(side) if role in snapshot.roles}
        if len(framing) == 1 and roles and framing[0] not in roles.values():
            role, name = next(iter(roles.items()))
            if snapshot.id_of(name) is not None:
                fix = Fix(f"Add {quote(name)} instead", False, [Reframe(side=side, old=framing[0], new=name)])
                yield Finding(
                    names.TOKENIZER,
                    f"The post-processor {side}s a sequence with {quote(framing[0])}, "
                    f"but the {role_label(role)} token is "
                    f"{quote(name)}. tokenizers and transformers 4 add the first; transformers 5 may add the second.",
                    fixes=[warning_of_rows(snapshot, fix, name)],
                    key=side,
                    setting=role,
                )


@file_rule("error", "Padding uses another token")
def padding_token_mismatch(snapshot: Snapshot) -> Iterator[Finding]:
    """The stored padding uses another token or id than the pad role."""
    padding = snapshot.tokenizer.padding if snapshot.tokenizer else {}
    pad = snapshot.roles.get("pad_token", str(padding.get("pad_token")))
    if (
        padding
        and (real := snapshot.id_of(pad)) is not None
        and (padding.get("pad_token"), padding.get("pad_id")) != (pad, real)
    ):
        yield Finding(
            names.TOKENIZER,
            f"The stored padding uses {quote(str(padding.get('pad_token')))} "
            f"with id {padding.get('pad_id')}, but the pad token "
            f"is {quote(pad)}, id {real}. tokenizers and transformers pad with different tokens.",
            fixes=[warning_of_rows(snapshot, Fix("Pad with the pad token", True, [CorrectPadding(token=pad)]), pad)],
            setting="padding",
        )


@file_rule("error", "The unknown token is missing")
def unknown_token_missing(snapshot: Snapshot) -> Iterator[Finding]:
    """The model's unknown token is not in its vocabulary, so text that it cannot spell raises an error."""
    tokenizer = snapshot.tokenizer
    if tokenizer is None or tokenizer.is_byte_level or tokenizer.model.get("byte_fallback"):
        return
    name, kind, role = tokenizer.unknown_token, tokenizer.vocabulary.kind, snapshot.roles.get("unk_token")
    if name not in snapshot.base_ids:
        fix = Fix(f"Use {quote(role or '')}", True, [CorrectUnknownToken(token=role or "")])
        dropped = kind == "BPE" and name is None
        yield Finding(
            names.TOKENIZER,
            (
                f"The model's unknown token, {quote(name)}, is not in its vocabulary"
                if name
                else "The model has no unknown token"
            )
            + (
                ", so text that it cannot spell is silently dropped."
                if dropped
                else ", so encoding text that it cannot spell fails."
            ),
            fixes=[fix] if role in snapshot.base_ids else [],
            severity="warning" if dropped else None,
        )


@file_rule("error", "extra_ids does not match the sentinels")
def sentinel_count(snapshot: Snapshot) -> Iterator[Finding]:
    """T5's `extra_ids` is not the number of sentinels in the special list, so transformers 4 refuses to load."""
    if not isinstance(family := snapshot.family_in_4, T5):
        return
    listed, stated = len(family.sentinels_in(snapshot.listed)), family.stated_count(snapshot.settings)
    if snapshot.written_list is not None and listed and stated and listed != stated:
        yield Finding(
            names.CONFIG,
            f"extra_ids is {stated}, but the special list has {count(listed, 'sentinel')}. "
            "transformers 4 refuses to load this.",
            fixes=[key_fix(f"Set extra_ids to {listed}", True, "extra_ids", listed)],
            setting="extra_ids",
        )


@file_rule("error", "offset does not fit the tokens")
def pegasus_offset(snapshot: Snapshot) -> Iterator[Finding]:
    """Pegasus's `offset` does not fit its special list or its unknown token's id."""
    if not isinstance(family := snapshot.family_in_4, Pegasus):
        return
    offset = family.stated_count(snapshot.settings)
    unknown = snapshot.id_of(snapshot.roles.get("unk_token", ""))
    twice = family.listed_twice(snapshot)
    if unknown is not None and unknown > 2 and unknown != offset + 2:
        yield Finding(
            names.CONFIG,
            f"offset is {offset}, which puts the unknown token at id {offset + 2}, but it is {unknown}. Slow loaders "
            "shift every piece by the difference, and others make up or lose <unk_N> tokens.",
            fixes=[key_fix(f"Set offset to {unknown - 2}", True, "offset", unknown - 2)],
            setting="offset",
        )
    elif twice:
        markers = [token.content for token in snapshot.table.tokens if 4 <= token.id < offset + 2]
        listed = list(dict.fromkeys([*snapshot.listed[:1], *markers, *snapshot.listed]))
        fix = setting_fix("List the markers again", True, LIST, listed)
        yield Finding(
            names.CONFIG,
            f"The special list is shorter than offset − 1 = {offset - 1}. "
            f"transformers 4 pads it, lists {quote(twice)} twice, and fails.",
            fixes=[] if family.listed_twice(snapshot.with_listed(listed)) else applicable(snapshot, fix),
            setting="offset",
        )


@file_rule("warning", "A token is read as a timestamp", blocks=True)
def token_after_timestamps(snapshot: Snapshot) -> Iterator[Finding]:
    """Whisper reads every id after its timestamps as a time, so its pipeline drops such a word from a transcript.
    A marker is not meant for a transcript, and stops no save.
    """
    if not isinstance(snapshot.family, Whisper):
        return
    tokens = snapshot.family.after_timestamps(snapshot.table.tokens)
    words = {t.content for t in tokens if not t.special and is_plain_text(snapshot, t.content)}
    for after in filter(None, ([t for t in tokens if (t.content in words) == is_word] for is_word in (True, False))):
        yield Finding(
            names.TOKENIZER,
            f"{quote_some(t.content for t in after)} ({id_phrase(t.id for t in after)}) "
            f"{'comes' if len(after) == 1 else 'come'} after the timestamps. Whisper reads every "
            "such id as a time, so decoding with timestamps prints one and shifts the next. "
            "Rename a token you do not use instead.",
            [token.content for token in after],
            is_harmless=after[0].content not in words,
        )
    if entries := snapshot.family.entries_after_timestamps(snapshot):
        message = f"Whisper reads the {count(entries, 'base entry')} after its timestamps as times. {ENTRIES_ARE_LOST}"
        yield Finding(names.TOKENIZER, message, key=("entries", entries))
