"""Files that disagree."""

from collections.abc import Iterator, Sequence

from ...core.formats import names
from ...core.formats.foreign_vocabulary import ForeignVocabularyFile
from ...core.formats.processor_files import ProcessorFile
from ...core.phrases import count, quote, quote_some, some
from ...core.schema.roles import role_label
from ...core.schema.token import FLAGS, AddedToken
from ...core.snapshot.families.classes import names_own_class
from ...core.snapshot.snapshot import Snapshot
from ...operations.repairs.agreement import (
    CopyTokens,
    DropTokens,
    SyncFile,
    UnifyNames,
    UnifyTemplate,
    WriteFlags,
    misplaced_entries,
)
from ...operations.repairs.ids import TakeIds
from ...operations.roles import AssignRole
from ..problem import Finding, Fix, applicable, file_rule
from .row_warnings import warning_of_rows

_WHO_WINS = "tokenizers and transformers 4 follow tokenizer.json; most transformers 5 classes follow the config."


def _both_stores(snapshot: Snapshot) -> tuple[Sequence[AddedToken], Sequence[AddedToken]]:
    if snapshot.tokenizer and snapshot.config and snapshot.config.tokens is not None:
        return snapshot.tokenizer.tokens, snapshot.config.tokens
    return (), ()


def _pairs(snapshot: Snapshot) -> list[tuple[AddedToken, AddedToken]]:
    """Each token as tokenizer.json and as the config has it."""
    in_tokenizer, in_config = _both_stores(snapshot)
    by_content = {token.content: token for token in reversed(in_tokenizer)}
    return [(by_content[token.content], token) for token in in_config if token.content in by_content]


def name_conflicts(snapshot: Snapshot) -> list[tuple[AddedToken, AddedToken]]:
    in_tokenizer, in_config = _both_stores(snapshot)
    one, other = ({token.content for token in tokens} for tokens in (in_tokenizer, in_config))
    by_id = {token.id: token for token in in_tokenizer if token.content not in other}
    return [(by_id[token.id], token) for token in in_config if token.id in by_id and token.content not in one]


@file_rule("error", "A token is missing from one file")
def token_missing_from_file(snapshot: Snapshot) -> Iterator[Finding]:
    """A token is in only one of tokenizer.json and the config, so only some loaders have it."""
    tokenizer, config = snapshot.tokenizer, snapshot.config
    stores = [
        (file.name, file.tokens) for file in (tokenizer, config) if tokenizer and file and file.tokens is not None
    ]
    for file, tokens in stores:
        contents, ids = {token.content for token in tokens}, {token.id for token in tokens}
        missing = [t for t in snapshot.table.tokens if t.content not in contents and t.id not in ids and t.content]
        if not missing:
            continue
        lacking = [token.content for token in missing]
        fixes = [Fix(f"Write {count(len(missing), 'token')} to {file} too", True, [CopyTokens(tokens=lacking)])]
        effect = "most transformers 5 classes drop it and shift later ids, while tokenizers and transformers 4 keep it"
        if file == names.TOKENIZER:
            effect = "transformers adds it, while the tokenizers library splits it into pieces"
            fixes.append(Fix("Remove from every file", False, [DropTokens(tokens=lacking)]))
        harmless = all(name in snapshot.base_ids for name in lacking) or (
            file == names.CONFIG and (snapshot.family.is_generic or names_own_class(snapshot.settings))
        )
        message = f"{file} lacks {quote_some(lacking)} (id {missing[0].id}): {effect}."
        yield Finding(file, message, lacking, fixes, file, "warning" if harmless else None)


@file_rule("error", "The files give one id two names")
def token_name_conflict(snapshot: Snapshot) -> Iterator[Finding]:
    """One id has different names in tokenizer.json and the config: usually a rename made in one file."""
    if conflicts := name_conflicts(snapshot):
        one, other = conflicts[0]
        forward = Fix(
            f"Use the config's name, {quote(other.content)}",
            False,
            [UnifyNames(names={a.content: b.content for a, b in conflicts})],
        )
        backward = Fix(
            f"Use tokenizer.json's name, {quote(one.content)}",
            False,
            [UnifyNames(names={b.content: a.content for a, b in conflicts})],
        )
        config_is_older = other.content in snapshot.base_ids
        yield Finding(
            names.CONFIG,
            f"Id {one.id} is {quote(one.content)} in tokenizer.json but {quote(other.content)} in {names.CONFIG}"
            + (f", and {count(len(conflicts) - 1, 'more id')} differ" if len(conflicts) > 1 else "")
            + ". tokenizers knows only the first name; transformers gives the second a new id, or loses the first.",
            [token.content for pair in conflicts for token in pair],
            applicable(snapshot, *((backward, forward) if config_is_older else (forward, backward))),
        )


@file_rule("error", "The files give one token two ids")
def token_id_conflict(snapshot: Snapshot) -> Iterator[Finding]:
    """A token has different ids in tokenizer.json and the config."""
    if pairs := [(one, other) for one, other in _pairs(snapshot) if one.id != other.id]:
        details = some(
            [f"{quote(a.content)} is {a.id} in tokenizer.json but {b.id} in {names.CONFIG}" for a, b in pairs]
        )
        contents = [one.content for one, _ in pairs]
        fixes = [
            Fix("Write tokenizer.json's ids to every file", False, [TakeIds(tokens=contents, source="tokenizer.json")]),
            Fix(
                "Write the config's ids to every file",
                False,
                [TakeIds(tokens=contents, source="tokenizer_config.json")],
            ),
        ]
        yield Finding(names.CONFIG, f"{details}. {_WHO_WINS}", contents, fixes)


@file_rule("warning", "The files disagree on a flag", blocks=True)
def token_flags_conflict(snapshot: Snapshot) -> Iterator[Finding]:
    """A flag differs between tokenizer.json, which tokenizers obeys, and the config, which transformers obeys."""
    pairs = [(one, other) for one, other in _pairs(snapshot) if one.flag_values != other.flag_values]
    for flag in FLAGS:
        for value in (True, False):
            if contents := [a.content for a, b in pairs if getattr(b, flag) == value != getattr(a, flag)]:
                yield Finding(
                    names.TOKENIZER,
                    f"{flag} of {quote_some(contents)} is {str(value).lower()} in {names.CONFIG}, which transformers "
                    f"obeys, but {str(not value).lower()} in tokenizer.json, which the tokenizers library obeys.",
                    contents,
                    [
                        Fix(f"Use {source}'s flag everywhere", safe, [WriteFlags(tokens=contents, **{flag: wanted})])
                        for source, safe, wanted in (("the config", True, value), ("tokenizer.json", False, not value))
                    ],
                    flag,
                )


def _winner(snapshot: Snapshot) -> str:
    if snapshot.has_decoder:
        return f"{names.CONFIG} wins in both transformers majors, because it has added_tokens_decoder"
    return f"{names.SPECIALS} wins in both transformers majors, because the config has no added_tokens_decoder"


@file_rule("warning", "The files disagree on a role", blocks=True)
def role_conflict(snapshot: Snapshot) -> Iterator[Finding]:
    """The config and special_tokens_map.json give a role to different tokens, and one of them is ignored."""
    if not (snapshot.config and snapshot.specials):
        return
    for role, mapped in snapshot.specials.roles.items():
        # A role that the config leaves out takes the class's default, if the map is switched off.
        configured = snapshot.config.roles.get(role, snapshot.roles.get(role))
        if configured == mapped:
            continue
        ignored, loaded = (mapped, configured) if snapshot.has_decoder else (configured, mapped)
        said = [quote(name) if name else "unset" for name in (configured, mapped)]
        # Such a model reads its padding, so any other token than the one that loads would change its output.
        is_learnt = role == "pad_token" and snapshot.family.serves_encoder
        choices = [(ignored, "now ignored"), (loaded, "which loads now")][is_learnt:]
        fixes = []
        for name, state in choices:
            title = f"Use {quote(name) if name else 'no token'}, {state}, in both files"
            fix = Fix(title, False, [AssignRole.of(role, name)])
            fixes.append(warning_of_rows(snapshot, fix, name) if name else fix)
        yield Finding(
            names.SPECIALS if snapshot.has_decoder else names.CONFIG,
            f"The {role_label(role)} token is {said[0]} in {names.CONFIG} "
            f"but {said[1]} in {names.SPECIALS}. {_winner(snapshot)}.",
            fixes=applicable(snapshot, *fixes),
            key=role,
            severity="note" if is_learnt else None,
            setting=role,
        )


@file_rule("warning", "The files list different special tokens", blocks=True)
def special_list_conflict(snapshot: Snapshot) -> Iterator[Finding]:
    """The config and special_tokens_map.json list different additional special tokens."""
    config, specials = snapshot.config, snapshot.specials
    if not (config and specials and specials.listed is not None and (config.listed or snapshot.has_decoder)):
        return
    if odd := sorted(set(config.listed or snapshot.listed) ^ set(specials.listed)):
        effect = (
            _winner(snapshot)
            if snapshot.has_decoder
            else "transformers 4 merges the lists; transformers 5 uses the config's"
        )
        fix = Fix("Write the list that loads to both files", False, [SyncFile(file=names.SPECIALS)])
        message = f"Only one of {names.CONFIG} and {names.SPECIALS} lists {quote_some(odd)} as special. {effect}."
        yield Finding(names.SPECIALS, message, odd, [fix])


@file_rule("warning", "added_tokens.json is out of date", blocks=True)
def stale_added_tokens_file(snapshot: Snapshot) -> Iterator[Finding]:
    """added_tokens.json names tokens or ids that the newer files do not. Converters and old loaders read it."""
    legacy = snapshot.legacy_added
    if legacy and (stale := [name for name, written in legacy.value.items() if snapshot.id_of(name) != written]):
        now = snapshot.id_of(stale[0])
        yield Finding(
            names.ADDED,
            f"{names.ADDED} has {quote_some(stale)} at id {legacy.value[stale[0]]}, but the other files "
            f"{'do not have it' if now is None else f'say {now}'}. Loaders follow the others; converters may not.",
            stale,
            [Fix(f"Rewrite {names.ADDED} from the table", True, [SyncFile(file=names.ADDED)])],
        )


@file_rule("warning", "The vocabulary files disagree", blocks=True)
def vocabulary_file_conflict(snapshot: Snapshot) -> Iterator[Finding]:
    """vocab.json, vocab.txt or the SentencePiece model differs from tokenizer.json.

    Slow loaders and converters read those.
    """
    for file in snapshot.files.values():
        if not (wrong := misplaced_entries(snapshot, file)):
            continue
        name, index = next(iter(wrong.items()))
        right = snapshot.name_of(index)
        yield Finding(
            file.name,
            (
                f"Id {index} is {quote(name)} in {file.name} but "
                f"{'not' if right is None else quote(right)} in tokenizer.json"
            )
            + (f", and {len(wrong) - 1:,} more entries differ" if len(wrong) > 1 else "")
            + f". Fast loaders follow tokenizer.json; slow ones and converters follow {file.name}.",
            [] if right is None else [right],
            applicable(
                snapshot,
                Fix(f"Make {file.name} follow tokenizer.json", True, [SyncFile(file=file.name)]),
            ),
            file.name,
        )


@file_rule("warning", "A vocabulary file does not follow edits")
def vocabulary_not_updated(snapshot: Snapshot) -> Iterator[Finding]:
    """tekken.json or a tiktoken file holds the vocabulary too. It is exported as it is, and edits do not reach it."""
    for file in snapshot.files_of(ForeignVocabularyFile):
        message = f"{file.explanation} The editor cannot update it, so those programs will not see your edits."
        yield Finding(file.name, message, key=file.name)


@file_rule("warning", "Copies of the chat template differ")
def template_conflict(snapshot: Snapshot) -> Iterator[Finding]:
    """A .jinja file wins, and the copy in a JSON file is ignored."""
    # A processor's template is another one, which AutoProcessor uses.
    files = [file for file in snapshot.files.values() if not isinstance(file, ProcessorFile)]
    for file in files:
        for name, text in file.templates.items():
            used = snapshot.templates.get(name)
            if used is not None and used.rstrip("\n") != text.rstrip("\n"):
                winner = next(f.name for f in files if f.templates.get(name) == used)
                yield Finding(
                    file.name,
                    f"The chat template in {file.name} differs from the one in {winner}, and is ignored: "
                    f"transformers uses {winner}.",
                    fixes=[
                        Fix(
                            f"Use the template in {source} everywhere",
                            False,
                            [UnifyTemplate(text=body, name=name)],
                        )
                        for source, body in ((winner, used), (file.name, text))
                    ],
                    key=(file.name, name),
                    setting="chat_template",
                )
