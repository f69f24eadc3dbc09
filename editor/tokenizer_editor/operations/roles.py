"""Giving a role to a token, and making the encoding add BOS or EOS."""

from ..formats import post_processor
from ..formats.role_files import RoleFile
from ..model.changes import SetRole, Side
from ..model.errors import RefusedError
from ..model.escapes import quote
from ..model.roles import role_key, role_label
from ..model.token import AddedToken, NewToken, check_content, make_token
from ..snapshot.snapshot import Snapshot
from .adding import Placement, add
from .family_rules import keep_family_rules
from .files import with_config, with_config_key, with_ids_written, with_tokenizer_key
from .flags import make_special

FRAME_SETTINGS: dict[str, tuple[Side, str]] = {
    "add_bos_token": ("start", "bos_token"),
    "add_eos_token": ("end", "eos_token"),
}


def framed_by(snapshot: Snapshot, side: Side) -> list[str]:
    """The tokens that the post-processor adds at one side of a sequence."""
    return [name for name, _ in post_processor.frame(snapshot.tokenizer.processor)[side]] if snapshot.tokenizer else []


def _framing(snapshot: Snapshot, role: str) -> tuple[Side, str] | None:
    """Where the post-processor adds this role's token, and which token that now is."""
    for side, general in FRAME_SETTINGS.values():
        framing, roles = framed_by(snapshot, side), snapshot.family.framing_roles(side)
        owner = next((each for each in roles if snapshot.roles.get(each) in framing), None)
        if owner == role:
            return side, snapshot.roles[role]
        # A lone tokenizer.json has no roles, but the token that it frames with plays one.
        if role == general and len(framing) == 1 and not any(each in snapshot.roles for each in roles):
            return side, framing[0]
    return None


def set_role(snapshot: Snapshot, name: str, content: str | None, first_id: int | None = None) -> Snapshot:
    """Give a role to a token, which is added if it is new. None unsets the role."""
    role = role_key(name, [*snapshot.written_roles, *snapshot.family.default_roles])
    old = snapshot.roles.get(role)
    if content is None and old is None and role not in snapshot.family.default_roles:
        return snapshot
    if content is not None and first_id is None and takes_name_alone(snapshot, content):
        return _set_by_name(snapshot, role, content)
    moves_ids = content != old and not (snapshot.family.is_t5 and role != "eos_token")
    result = with_config(with_ids_written(snapshot) if moves_ids else snapshot)
    side, framed = _framing(result, role) or (None, old)
    token = None
    if content is not None:
        result, token = _role_token(result, role, content, first_id)
    elif role == "pad_token" and snapshot.tokenizer and snapshot.tokenizer.padding:
        raise RefusedError("The stored padding needs a pad token. Turn it off in the settings first.")
    old_id = snapshot.id_of(old) if old else None
    result = result.apply(SetRole(role, token, framed, old_id, side))
    if token is None and (flag := f"add_{role}") in FRAME_SETTINGS and _flag_says(snapshot, flag):
        # transformers 4 raises when it is to add a token that is unset.
        result = with_config_key(result, flag, False)
    return keep_family_rules(snapshot, result)


def takes_name_alone(snapshot: Snapshot, content: str) -> bool:
    """A config that has no ids can name any token of the vocabulary that it will be used with."""
    has_no_ids = snapshot.vocabulary is None and not snapshot.table.tokens
    return has_no_ids or snapshot.knows_by_name_only(content)


def _set_by_name(snapshot: Snapshot, role: str, content: str) -> Snapshot:
    check_content(content)
    change = SetRole(role, make_token(0, content, {"special": True}))
    result = with_config(snapshot)
    result = result.with_files(*(file.apply(change) for file in result.files_of(RoleFile)))
    return result.with_note(f"With no vocabulary the id of {quote(content)} is unknown, so only its name is written.")


def _role_token(snapshot: Snapshot, role: str, content: str, first_id: int | None) -> tuple[Snapshot, AddedToken]:
    check_content(content)
    uses_unknown = (
        snapshot.tokenizer.unknown_token
        if snapshot.tokenizer
        else snapshot.vocabulary and snapshot.vocabulary.kind != "BPE"
    )
    if role == "unk_token" and uses_unknown and content not in snapshot.base_ids:
        raise RefusedError(
            f"The unknown token must be in the base vocabulary, and {quote(content)} is not. "
            "Rename the current one, or take over a reserved slot."
        )
    if snapshot.id_of(content) is None:
        snapshot = add(snapshot, [NewToken(content, {"special": True})], Placement(first_id=first_id))
        snapshot = snapshot.with_note(f"{quote(content)} is a new token, id {snapshot.id_of(content)}.")
    snapshot = make_special(snapshot, [content])
    return snapshot, snapshot.table.by_content[content]


def adds_token(snapshot: Snapshot, setting: str) -> bool:
    """Whether encodings really start with bos, or end with eos."""
    side, role = FRAME_SETTINGS[setting]
    if snapshot.tokenizer:
        return snapshot.roles.get(role) in framed_by(snapshot, side)
    if "cls_token" in snapshot.family.default_roles:  # Such a class frames every text itself.
        framing = snapshot.roles.get(snapshot.family.framing_roles(side)[0])
        return framing is not None and framing == snapshot.roles.get(role)
    return _flag_says(snapshot, setting) or (setting == "add_eos_token" and _always_ends(snapshot))


def _flag_says(snapshot: Snapshot, setting: str) -> bool:
    return bool(snapshot.settings.get(setting, setting == "add_bos_token" and snapshot.family.obeys_add_flags))


def _always_ends(snapshot: Snapshot) -> bool:
    return snapshot.family.is_t5 or snapshot.family.is_pegasus


def set_framing(snapshot: Snapshot, setting: str, wanted: bool) -> Snapshot:
    """Edit the post-processor as well as the flag: most loaders ignore the flag."""
    side, role = FRAME_SETTINGS[setting]
    content = snapshot.roles.get(role)
    if wanted and content is None:
        raise RefusedError(f"There is no {role_label(role)} token to add. Pick one under Special tokens first.")
    if _always_ends(snapshot) and wanted != (side == "end"):
        raise RefusedError(
            f"{snapshot.class_name} always ends a text with eos, and adds nothing else. "
            "Change the class to PreTrainedTokenizerFast first."
        )
    if snapshot.vocabulary and not snapshot.tokenizer and "cls_token" in snapshot.family.default_roles:
        raise RefusedError(
            f"{snapshot.class_name} always frames a text with its cls and sep tokens. Change those roles."
        )
    result = with_config_key(snapshot, setting, wanted)
    if snapshot.tokenizer is None or content is None:
        return result
    processor = snapshot.tokenizer.processor
    if not wanted:
        return with_tokenizer_key(result, "post_processor", post_processor.replaced(processor, side, content, None))
    if (token_id := snapshot.id_of(content)) is None:
        raise RefusedError(f"The {role_label(role)} role names {quote(content)}, which is not a token.")
    token = make_token(token_id, content, {})
    return with_tokenizer_key(result, "post_processor", post_processor.with_added(processor, side, token))
