"""Giving a role to a token, and making the encoding add BOS or EOS."""

from collections.abc import Container
from typing import Annotated, Self

from ..core.errors import RefusedError
from ..core.formats.referring import role_of
from ..core.formats.role_files import RoleFile
from ..core.formats.template_files import KEY as TEMPLATE_KEY
from ..core.notes import add_note
from ..core.phrases import quote
from ..core.schema.changes import SetRole, Side
from ..core.schema.roles import STANDARD_ROLES, role_key, role_label
from ..core.schema.token import AddedToken, NewToken, check_content, make_token
from ..core.snapshot.generation import FRAME_SETTINGS, adds_token, flag_says, framed_by
from ..core.snapshot.processor import processor_tokens
from ..core.snapshot.references import references_to
from ..core.snapshot.snapshot import Snapshot
from .adding import FirstId
from .base import Operation
from .fields import Option, Positional
from .flags import make_special
from .placing import Placement
from .token_store import keep_family_rules, with_ids_written
from .token_writing import add


class AssignRole(Operation):
    """Give a role to a token, which is added if it is new."""

    op = "role"
    method = "set_role"

    role: Annotated[str, Positional("ROLE", "bos, eos, unk, sep, pad, cls, mask, or a model's own role")]
    token: Annotated[str | None, Positional("TOKEN", count="?")] = None
    unset: Annotated[bool, Option("leave the role without a token")] = False
    first_id: FirstId = None

    @classmethod
    def of(cls, role: str, token: str | None, first_id: int | None = None) -> Self:
        return cls(role=role, token=token, unset=token is None, first_id=first_id)

    @property
    def title(self) -> str:
        name = role_label(self.role)
        return f"Unset the {name} token" if self.token is None else f"Make {quote(self.token)} the {name} token"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        return set_role(snapshot, self.role, self.token, self.first_id)

    def introduced(self) -> list[str]:
        return [] if self.token is None else [self.token]

    def without(self, contents: Container[str]) -> Operation | None:
        return None if self.token is not None and self.token in contents else self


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
    role = role_key(name, [*snapshot.written_roles, *snapshot.assumed_roles])
    old = snapshot.roles.get(role)
    if content is None and old is None and role not in snapshot.assumed_roles:
        # Only a file that loaders ignore can still name it.
        ignored = [file for file in snapshot.files_of(RoleFile) if file.roles.get(role)]
        return snapshot.with_files(*(file.apply(SetRole(role, None)) for file in ignored))
    if content is not None and first_id is None and takes_name_alone(snapshot, content):
        return _set_by_name(snapshot, role, content)
    if content != old:
        _check_role_change(snapshot, role, content)
    moves_ids = content != old and snapshot.family.role_moves_ids(role)
    result = (with_ids_written(snapshot) if moves_ids else snapshot).with_config()
    side, framed = _framing(result, role) or (None, old)
    token = None
    if content is not None:
        result, token = _role_token(result, role, content, first_id)
    elif role == "pad_token" and snapshot.tokenizer and snapshot.tokenizer.padding:
        raise RefusedError("The stored padding needs a pad token. Turn it off in the settings first.")
    old_id = snapshot.id_of(old) if old else None
    result = result.apply(SetRole(role, token, framed, old_id, side, _keeps_ids(result, role, token)))
    if role == "pad_token" and content != old and snapshot.architecture.is_ctc:
        add_note("The pad token is a CTC model's blank. The model has to be trained with the new one.")
    if token is None and (flag := f"add_{role}") in FRAME_SETTINGS and flag_says(snapshot, flag):
        # transformers 4 raises when it is to add a token that is unset.
        result = result.with_setting(flag, False)
    return keep_family_rules(snapshot, result)


def _keeps_ids(snapshot: Snapshot, role: str, token: AddedToken | None) -> bool:
    """Whether the model's configs must keep the id that they have for this role."""
    if token is None:
        return role not in STANDARD_ROLES  # The model cannot do without an id for a role of its own.
    model = snapshot.architecture
    is_fixed = model.counts_positions_from_pad and model.pad_id not in (None, token.id)
    return role == "pad_token" and (is_fixed or not model.can_pad_with(token.id))


def _check_role_change(snapshot: Snapshot, role: str, content: str | None) -> None:
    """Refuse what the class, the model or a processor's template could not follow."""
    snapshot.family.check_role_change(snapshot, role)
    model, old = snapshot.architecture, snapshot.roles.get(role) or processor_tokens(snapshot).get(role)
    if (
        role == "pad_token"
        and model.pad_id is not None
        and (content is None or snapshot.id_of(content) != model.pad_id)
    ):
        new_id = snapshot.id_of(content) if content else None
        waits = content is not None and not model.can_pad_with(snapshot.size if new_id is None else new_id)
        if model.counts_positions_from_pad and not waits:
            raise RefusedError(
                f"This model counts positions from its pad id, {model.pad_id}, so another pad token would shift every "
                "position that it has learnt. Rename the pad token instead."
            )
        if content is None and (model.is_ctc or model.is_encoder_decoder):
            need = "as the blank between letters" if model.is_ctc else "to build its decoder's input"
            raise RefusedError(f"This model needs a pad id {need}, so the pad role cannot be unset.")
    if old not in (None, content) and role in _roles_in_model(snapshot) - set(STANDARD_ROLES):
        for reference in references_to(snapshot, [str(old)]):
            if reference.bond == "needs" and (reference.obstacle or reference.key.startswith(TEMPLATE_KEY)):
                raise RefusedError(
                    f"{quote(reference.token)} is written by {reference.place}, and the model would no longer "
                    f"take it for its {role}. Change that first, or rename the token."
                )


def _roles_in_model(snapshot: Snapshot) -> set[str]:
    """Those for which config.json has an id."""
    return {role_of(path[-1]) for path in snapshot.model_config.token_ids()} if snapshot.model_config else set()


def takes_name_alone(snapshot: Snapshot, content: str) -> bool:
    """A config that has no ids can name any token of the vocabulary that it will be used with."""
    has_no_ids = snapshot.vocabulary is None and not snapshot.table.tokens
    return has_no_ids or snapshot.knows_by_name_only(content)


def _set_by_name(snapshot: Snapshot, role: str, content: str) -> Snapshot:
    check_content(content)
    change = SetRole(role, make_token(0, content, {"special": True}))
    result = snapshot.with_config()
    result = result.with_files(*(file.apply(change) for file in result.files_of(RoleFile)))
    add_note(f"With no vocabulary the id of {quote(content)} is unknown, so only its name is written.")
    return result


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
        add_note(f"{quote(content)} is a new token, id {snapshot.id_of(content)}.")
    snapshot = make_special(snapshot, [content])
    return snapshot, snapshot.table.by_content[content]


def set_framing(snapshot: Snapshot, setting: str, wanted: bool) -> Snapshot:
    """Edit the post-processor as well as the flag: most loaders ignore the flag."""
    side, role = FRAME_SETTINGS[setting]
    content = snapshot.roles.get(role)
    if wanted and content is None:
        raise RefusedError(f"There is no {role_label(role)} token to add. Pick one under Special tokens first.")
    if snapshot.family.frames_with_language and wanted != adds_token(snapshot, setting):
        raise RefusedError(f"{snapshot.class_name} always frames a text with its language's code and eos.")
    if snapshot.family.always_ends and wanted != (side == "end"):
        raise RefusedError(
            f"{snapshot.class_name} always ends a text with eos, and adds nothing else. "
            "Change the class to PreTrainedTokenizerFast first."
        )
    if snapshot.vocabulary and not snapshot.tokenizer and snapshot.family.always_frames:
        raise RefusedError(
            f"{snapshot.class_name} always frames a text with its cls and sep tokens. Change those roles."
        )
    result = snapshot.with_setting(setting, wanted)
    if snapshot.tokenizer is None or content is None:
        return result
    if not wanted:
        return result.with_files(snapshot.tokenizer.with_frame_token_replaced(side, content, None))
    if (token_id := snapshot.id_of(content)) is None:
        raise RefusedError(f"The {role_label(role)} role names {quote(content)}, which is not a token.")
    token = make_token(token_id, content, {})
    return result.with_files(snapshot.tokenizer.with_frame_token(side, token))
