"""What can be wrong inside a GGUF."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from ...checks.problem import Finding, Fix, Rule, Severity, applicable
from ...checks.rules.shared import adding_fix, flags_fix
from ...core.phrases import quote, quote_some
from ...core.schema.roles import role_label
from ...core.schema.vocabulary import is_parsed_marker
from ...operations.renaming import RenameTokens
from ...operations.roles import AssignRole
from ...operations.stopping import StopAt
from .conversion import MEASURED_ON_ITS_CONVERTER, MEASURED_ON_LLAMA_CPP, is_wordpiece_word
from .file import CONVERT_AGAIN
from .header import BOOL, STRING, UINT32
from .keys import FRAME_KEYS, MERGES, MODEL, NAME, OLD_ROLE_KEYS, PRE, ROLE_KEYS, TURN_ROLES, TokenType
from .snapshot import GgufSnapshot
from .stop_names import END_NAMES


def _gguf_rule(
    severity: Severity, title: str, basis: str = MEASURED_ON_LLAMA_CPP
) -> Callable[[Callable[[GgufSnapshot], Iterable[Finding]]], Rule]:
    return lambda find: Rule.of(find, title, severity, "snapshot", reads=GgufSnapshot.kind, basis=basis)


@_gguf_rule("error", "Two rows have the same token")
def gguf_duplicate_token(snapshot: GgufSnapshot) -> Iterator[Finding]:
    """llama.cpp does not load a vocabulary in which a name stands twice."""
    gguf = snapshot.gguf
    rows = Counter(gguf.entries if len(gguf.vocabulary.ids) < len(gguf.entries) else ())
    # It names the empty ones itself.
    if twice := [name for name in rows if rows[name] > 1 and name]:
        ids = [str(index) for index, name in enumerate(gguf.entries) if name == twice[0]]
        message = f"{quote(twice[0])} is ids {' and '.join(ids[:2])}, so llama.cpp will not load this file."
        yield Finding(NAME, f"{message} Rename one of them.", twice)


@_gguf_rule("error", "A key that llama.cpp needs is missing or mistyped")
def gguf_key_unusable(snapshot: GgufSnapshot) -> Iterator[Finding]:
    """The kind of tokenizer, or a byte-level one's merges, are missing, or a key has a type that llama.cpp rejects."""
    gguf = snapshot.gguf
    values = gguf.header.values
    kinds = (
        {MODEL: STRING, PRE: STRING}
        | dict.fromkeys([*ROLE_KEYS.values(), *OLD_ROLE_KEYS.values()], UINT32)
        | dict.fromkeys(FRAME_KEYS.values(), BOOL)
    )
    faults = {key: "is missing" for key in (MODEL, *[MERGES] * gguf.needs_merges) if key not in values}
    faults |= {key: "has the wrong type" for key, kind in kinds.items() if key in values and values[key].kind != kind}
    for key, fault in faults.items():
        yield Finding(NAME, f"{key} {fault}, so llama.cpp will not load this file. Convert it again.", key=key)


@_gguf_rule("warning", "The GGUF names no pre-tokenizer")
def gguf_lacks_pre_tokenizer(snapshot: GgufSnapshot) -> Iterator[Finding]:
    """A byte-level tokenizer has no `tokenizer.ggml.pre`, as in files from old converters."""
    if snapshot.gguf.model == "gpt2" and not snapshot.gguf.header.text(PRE):
        yield Finding(
            NAME,
            f"There is no {PRE}, so llama.cpp splits text by a general pattern that may not be the model's, and warns "
            "that the answers will be worse. Convert it again with a newer converter.",
        )


@_gguf_rule("error", "The tokens do not fit the embeddings")
def gguf_rows_differ(snapshot: GgufSnapshot) -> Iterator[Finding]:
    """token_embd.weight has another number of rows than there are tokens. llama-tokenize takes that, but no server."""
    rows, size = snapshot.embedding_rows, len(snapshot.gguf.entries)
    if rows not in (None, size):
        message = f"There are {size:,} tokens, but token_embd.weight has {rows:,} rows, so the model will not load."
        yield Finding(NAME, f"{message} To mend it, {CONVERT_AGAIN}.")


@_gguf_rule("warning", "A role's id is no token")
def gguf_role_out_of_range(snapshot: GgufSnapshot) -> Iterator[Finding]:
    """A role's id is past the last token, so llama.cpp falls back on an id of its own, or on none."""
    gguf = snapshot.gguf
    for role, token_id in gguf.written_role_ids.items():
        if token_id >= len(gguf.entries):
            used = f"takes {quote(gguf.roles[role])}" if role in gguf.roles else "does without"
            message = f"The {role_label(role)} id is {token_id}, past the last token, so llama.cpp {used}."
            yield Finding(NAME, message, key=role, setting=role)


@_gguf_rule("error", "The GGUF has no eos")
def gguf_lacks_eos(snapshot: GgufSnapshot) -> Iterator[Finding]:
    """The file has no eos id, and the one that llama.cpp assumes is a guess, usually the comma."""
    gguf = snapshot.gguf
    eos = gguf.role_ids.get("eos_token")
    is_assumed = eos != gguf.written_role_ids.get("eos_token")
    if eos is not None and is_assumed and (gguf.model == "gpt2" or gguf.spells_text(eos)):
        others = [gguf.entries[each] for each in gguf.stops_by_name if gguf.entries[each] in END_NAMES]
        fixes = [Fix(f"Make {quote(name)} the eos token", False, [AssignRole.of("eos", name)]) for name in others]
        message = (
            f"There is no eos id, so llama.cpp takes id {eos}, and ends every answer at {quote(gguf.entries[eos])}."
        )
        yield Finding(NAME, message, fixes=fixes, setting="eos_token")


@_gguf_rule("warning", "Generation stops at ordinary text")
def gguf_stops_at_text(snapshot: GgufSnapshot) -> Iterator[Finding]:
    """The eos, eot or eom id is an entry that spells ordinary text, such as a comma."""
    gguf = snapshot.gguf
    for role in ("eos_token", *TURN_ROLES):
        token_id = gguf.written_role_ids.get(role, len(gguf.entries))
        if token_id < len(gguf.entries) and gguf.spells_text(token_id):
            name = gguf.entries[token_id]
            fix = Fix(f"Do not stop at {quote(name)}", False, [StopAt(tokens=[name], unset=True)])
            message = f"The {role_label(role)} id is {token_id}, so llama.cpp ends every answer at {quote(name)}."
            yield Finding(NAME, message, fixes=applicable(snapshot, fix), key=role, setting=role)


@_gguf_rule("warning", "The entries have no scores", MEASURED_ON_ITS_CONVERTER)
def gguf_lacks_scores(snapshot: GgufSnapshot) -> Iterator[Finding]:
    """Every entry of a SentencePiece vocabulary has the same score, as after a conversion without tokenizer.model."""
    gguf = snapshot.gguf
    if gguf.model == "llama" and len(set(gguf.vocabulary.scores.values())) < 2:
        yield Finding(
            NAME,
            "The scores say which pieces to join first, and here they are all the same. llama.cpp cuts many ordinary "
            "words otherwise than in training. Convert it again, with tokenizer.model in the folder.",
        )


@_gguf_rule("note", "A marker is an ordinary entry")
def gguf_marker_not_matched(snapshot: GgufSnapshot) -> Iterator[Finding]:
    """An entry looks like a control token but has the normal type, so llama.cpp splits its text into pieces."""
    gguf, stops = snapshot.gguf, snapshot.gguf.stops_by_name
    ids = gguf.vocabulary.ids
    markers = [
        name for name in gguf.vocabulary.markers if gguf.types[ids[name]] == TokenType.NORMAL and ids[name] not in stops
    ]
    merged = gguf.vocabulary.made_by_merges(set(markers)) if markers else set()
    if not gguf.merges:  # Then any two entries may be joined.
        merged = {name for name in markers if any(name[:i] in ids and name[i:] in ids for i in range(1, len(name)))}
    if found := [name for name in markers if name not in merged]:
        fix = adding_fix("Make it an added token", found)
        message = f"No text gives the id of {quote_some(found)}. That matters if it is an added token in the folder."
        yield Finding(NAME, message, found, applicable(snapshot, fix))


@_gguf_rule("warning", "A token was corrupted in conversion")
def gguf_token_corrupted(snapshot: GgufSnapshot) -> Iterator[Finding]:
    """An added token holds the replacement character, which the converter leaves in the place of an accented letter.
    Or, in WordPiece, it has been stored as a word that no text has once it is split and normalized.
    """
    gguf = snapshot.gguf
    words = [token.content for token in gguf.tokens if gguf.model == "bert" and token.content[:1] == "▁"]
    if bare := {name: name[1:] for name in words if not is_wordpiece_word(name[1:], gguf.lower_cases)}:
        fix = Fix("Take the ▁ off", False, [RenameTokens.of(bare)])
        message = f"The converter put ▁ before {quote_some(bare.values())}, so no text matches."
        yield Finding(NAME, message, list(bare), applicable(snapshot, fix), "word")
    if found := [token.content for token in snapshot.table.tokens if "\ufffd" in token.content]:
        message = f"{quote_some(found)} lost a letter in conversion, so no text matches. Rename it to what it was."
        yield Finding(NAME, message, found)


@_gguf_rule("warning", "The server hides a tool marker")
def gguf_hides_tool_marker(snapshot: GgufSnapshot) -> Iterator[Finding]:
    """A tool-call or reasoning marker is a control token, which a server leaves out of its plain output."""
    gguf = snapshot.gguf
    controls = (token for token in gguf.tokens if gguf.types[token.id] == TokenType.CONTROL)
    if found := [token.content for token in controls if is_parsed_marker(token.content)]:
        yield Finding(
            NAME,
            f"{quote_some(found)} is special, so it is missing from an answer unless the server's own parser for this "
            "template asks for it.",
            found,
            [flags_fix("Keep it in the output (special off)", found, special=False)],
        )


@_gguf_rule("note", "The model's name changes how it tokenizes")
def gguf_named_phi3(snapshot: GgufSnapshot) -> Iterator[Finding]:
    """With “phi3” or “phi-3” in `general.name`, llama.cpp drops the whitespace after every added token. It is an error
    where the tokens that it then expects are missing. The converter takes the name from the folder's.
    """
    name = snapshot.gguf.header.text("general.name")
    if "phi3" in name.lower() or "phi-3" in name.lower():
        missing = [each for each in ("</s>", "<unk>", "<s>", "<|endoftext|>") if snapshot.id_of(each) is None]
        outcome = (
            f"looks for {quote_some(missing)}, and fails to load. Convert it again with --model-name"
            if missing
            else "drops the whitespace after every added token, as in “<|user|>↵Hi”"
        )
        message = f"Because the model is named {quote(name)}, llama.cpp {outcome}."
        yield Finding(NAME, message, key=str(missing), severity="error" if missing else None)
