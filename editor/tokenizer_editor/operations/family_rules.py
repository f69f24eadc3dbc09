"""What T5 and Pegasus demand of their files, restored after every edit of tokens or roles."""

import re

from ..formats.json_values import ABSENT
from ..formats.sentencepiece_model import SentencePieceFile
from ..model.changes import SetListed
from ..model.errors import RefusedError
from ..model.escapes import quote
from ..model.token import make_token
from ..snapshot.families import SENTINEL, whole
from ..snapshot.snapshot import Snapshot
from .files import with_config, with_config_key

_NUMBERED_SENTINEL = re.compile(r"<extra_id_(\d{1,12})>")
_UNKNOWN = re.compile(r"<unk_(\d{1,12})>")


def with_listed(snapshot: Snapshot, contents: list[str]) -> Snapshot:
    if contents == snapshot.written_list or not (contents or snapshot.listed):
        return snapshot
    if not contents and snapshot.written_list is None:
        return with_config_key(snapshot, "additional_special_tokens", [])
    return with_config(snapshot).apply(SetListed(contents))


def keep_family_rules(before: Snapshot, after: Snapshot) -> Snapshot:
    if after is not before and after.family.is_t5:
        return _keep_sentinels(before, after)
    if after is not before and after.family.is_pegasus:
        return _keep_markers(before, after)
    return after


def sentinels_in(contents: list[str]) -> list[str]:
    return [content for content in contents if SENTINEL in content]


def reconverts_in_v4(snapshot: Snapshot) -> bool:
    """Whether transformers 4 ignores tokenizer.json's vocabulary and converts the SentencePiece model anew."""
    by_class = snapshot.family.is_t5 or snapshot.family.name == "LlamaTokenizer"
    return by_class and snapshot.tokenizer is not None and snapshot.settings.get("add_prefix_space") is not None


def sentinels_would_move(snapshot: Snapshot) -> bool:
    """Whether that conversion, which counts sentinels down from the end, gives other ids than are written."""
    models = snapshot.files_of(SentencePieceFile)
    if not (snapshot.family.is_t5 and reconverts_in_v4(snapshot) and models):
        return False
    generated = snapshot.family.generated_list(snapshot.settings)[::-1]
    return any(snapshot.id_of(name) != index for index, name in enumerate(generated, len(models[0].pieces))) or (
        len(models[0].pieces) + len(generated) != (snapshot.vocabulary.size if snapshot.vocabulary else 0)
    )


def _fresh(before: Snapshot, after: Snapshot, pattern: re.Pattern[str]) -> list[str]:
    """Special tokens of the family's own kind that this edit brought and did not list."""
    listed, old = set(after.listed), before.table.by_content
    return [
        token.content
        for token in after.table.tokens
        if token.special
        and token.content not in listed
        and not (token.content in old and old[token.content].special)
        and pattern.fullmatch(token.content)
    ]


def _keep_sentinels(before: Snapshot, after: Snapshot) -> Snapshot:
    listed = after.listed + _fresh(before, after, _NUMBERED_SENTINEL)
    if sentinels_in(listed) == sentinels_in(before.listed):
        return after
    numbers = {name: int(match[1]) for name in listed if (match := _NUMBERED_SENTINEL.fullmatch(name))}
    ascending = iter(sorted(numbers, key=numbers.__getitem__))
    after = with_listed(after, [next(ascending) if name in numbers else name for name in dict.fromkeys(listed)])
    after = with_config_key(after, "extra_ids", len(sentinels_in(after.listed)))
    if sentinels_would_move(after) and not sentinels_would_move(before):
        after = with_config_key(after, "add_prefix_space", ABSENT).with_note(
            "add_prefix_space was removed from tokenizer_config.json: with it, transformers 4 rebuilds the "
            "vocabulary from the SentencePiece model and moves the sentinels. tokenizer.json holds that setting."
        )
    return after


def pegasus_duplicate(snapshot: Snapshot) -> str | None:
    """The name that transformers 4 would list twice, and raise on, when it pads the list to `offset`."""
    if snapshot.written_list is None:
        return None
    sentence = snapshot.roles.get("mask_token_sent")
    listed = {*snapshot.written_list, *([sentence] if sentence else [])}
    padding = (f"<unk_{n}>" for n in range(len(listed), whole(snapshot.settings, "offset", 103) - 1))
    return next((name for name in padding if name in listed), None)


def pegasus_would_move(snapshot: Snapshot) -> bool:
    """With another pad, eos or unk, transformers 4 converts the SentencePiece model anew. Whether that moves ids."""
    roles = {**snapshot.family.default_roles, **snapshot.written_roles}
    fixed = [roles.get(role) for role in ("pad_token", "eos_token", "unk_token")]
    if not snapshot.family.is_pegasus or fixed == ["<pad>", "</s>", "<unk>"]:
        return False
    if [snapshot.id_of(name or "") for name in fixed] != [0, 1, whole(snapshot.settings, "offset", 103) + 2]:
        return True
    models = snapshot.files_of(SentencePieceFile)
    laid_out = snapshot.family.lay_out(models[0].pieces, snapshot.settings, roles) if models else []
    plain = make_token(0, "", {"special": True}).flag_values
    # The conversion knows nothing of appended tokens, or of flags.
    loses = any(token.id >= len(laid_out) or token.flag_values != plain for token in snapshot.table.tokens)
    return snapshot.tokenizer is not None and (loses or laid_out != list(snapshot.base_ids))


def _keep_markers(before: Snapshot, after: Snapshot) -> Snapshot:
    # Only markers in their home position, id N + 2, belong to the block that `offset` measures.
    fresh = [name for name in _fresh(before, after, _UNKNOWN) if after.id_of(name) == int(name[5:-1]) + 2]
    listed = after.listed + fresh
    old, new = before.roles.get("mask_token_sent"), after.roles.get("mask_token_sent")
    if new and new not in listed and (fresh or new != old):
        listed = [new, *(name for name in listed if name != old)]
    if listed != after.listed:
        after = with_listed(after, listed)
    if fresh and (offset := max(int(name[5:-1]) for name in fresh) + 1) > whole(after.settings, "offset", 0):
        after = with_config_key(after, "offset", offset)
    if pegasus_would_move(after) and not pegasus_would_move(before):
        raise RefusedError(
            "With another pad, eos or unk token, transformers 4 rebuilds a Pegasus vocabulary from spiece.model, "
            "which would fail or move ids here. Change the class to PreTrainedTokenizerFast first."
        )
    if (twice := pegasus_duplicate(after)) and not pegasus_duplicate(before):
        raise RefusedError(
            f"Pegasus keeps offset − 1 special tokens in its list; with fewer, transformers 4 adds {quote(twice)} "
            "a second time and fails. Rename the token instead."
        )
    return after
