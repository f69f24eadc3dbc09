"""Finding a token by its name, and what relies on it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from ..core.errors import RefusedError
from ..core.formats import names
from ..core.formats.model_config import STOP_KEY
from ..core.formats.role_files import EXTRA, LIST
from ..core.formats.template_files import KEY as TEMPLATE_KEY
from ..core.phrases import quote
from ..core.schema.jinja_source import DEFAULT
from ..core.schema.references import Reference, Use
from ..core.schema.roles import is_role_key, role_label
from ..core.schema.token import AddedToken
from ..core.snapshot.references import references_to, uses_of
from ..core.snapshot.snapshot import Snapshot
from ..core.snapshot.template_choice import template_choices


class Place(NamedTuple):
    """What a reference is to a user. `name` is a role's key, a template's name, or else the key in the file."""

    kind: Literal["role", "list", "stop", "template", "file"]
    name: str
    file: str

    @classmethod
    def of(cls, use: Use | Reference) -> "Place":
        first, _, rest = use.key.partition(".")
        if use.bond in ("defines", "mentions"):
            return cls("file", use.key, use.file)
        if use.part:
            return cls(*use.part, use.file)
        if first == TEMPLATE_KEY:
            return cls("template", rest or DEFAULT, use.file)
        if use.file in (names.CONFIG, names.SPECIALS) and is_role_key(role := use.key.rpartition(".")[2]):
            return cls("role", role, use.file)
        if use.file in (names.CONFIG, names.SPECIALS) and first in (LIST, EXTRA):
            return cls("list", use.key, use.file)
        stops = (use.file, use.key) == (names.GENERATION_CONFIG, STOP_KEY)
        return cls("stop" if stops else "file", use.key, use.file)

    @property
    def label(self) -> str:
        labels = {
            "role": f"{role_label(self.name)} role",
            "list": "special list",
            "stop": "stop ids",
            "template": "chat template" if self.name == DEFAULT else f"{self.name} template",
        }
        in_pipeline = self.name.partition(".")[0].replace("_", "-") if self.file == names.TOKENIZER else None
        return labels.get(self.kind) or (
            in_pipeline
            if in_pipeline in ("normalizer", "pre-tokenizer", "post-processor", "padding", "decoder")
            else self.file
        )


def tokens_in_use(snapshot: Snapshot, contents: Iterable[str], are_entries: bool = False) -> dict[str, list[Reference]]:
    """For each of these tokens that something relies on, those places."""
    uses: dict[str, list[Reference]] = {}
    for reference in references_to(snapshot, contents, are_entries):
        if reference.bond == "needs":
            uses.setdefault(reference.token, []).append(reference)
    return uses


def refuse_if_in_use(snapshot: Snapshot, contents: Iterable[str], are_entries: bool = False) -> None:
    for content, uses in tokens_in_use(snapshot, contents, are_entries).items():
        places = list(dict.fromkeys(use.place for use in sorted(uses, key=lambda use: use.phrase is None)))
        *first, last = [*places[:5], f"{len(places) - 5:,} more"] if len(places) > 6 else places
        shown = f"{', '.join(first)} and {last}" if first else last
        if any(use.obstacle for use in uses):
            way_out = ""
        elif any(use.caution for use in uses):
            way_out = " It can be renamed instead."
        elif all(use.key.endswith(STOP_KEY) for use in uses):
            way_out = " Take it off the stop tokens first, or rename it."
        else:
            way_out = " Change that first, or rename the token."
        raise RefusedError(f"{quote(content)} is in use by {shown}.{way_out}")


def require_added(snapshot: Snapshot, contents: Iterable[str]) -> list[AddedToken]:
    added = snapshot.table.by_content
    for content in (contents := list(contents)):
        if content not in added:
            token_id = require_known(snapshot, content)
            raise RefusedError(f"{quote(content)} is id {token_id} of the base vocabulary, not an added token.")
    return [added[content] for content in dict.fromkeys(contents)]


def require_known(snapshot: Snapshot, content: str) -> int:
    token_id = snapshot.id_of(content)
    if token_id is None and content in snapshot.unnumbered.by_content:
        key = snapshot.family_in_4.count_key
        raise RefusedError(
            f"{quote(content)} has no id yet: only {key} makes it. Change that, or attach the vocabulary."
        )
    if token_id is None:
        raise RefusedError(f"There is no token {quote(content)}.")
    return token_id


def find_uses(snapshot: Snapshot, content: str) -> list[Use]:
    if not snapshot.knows_by_name_only(content):
        require_known(snapshot, content)
    return uses_of(snapshot, content)


def uses_through_roles(snapshot: Snapshot, content: str) -> list[Use]:
    """The templates that write a token as {{ bos_token }} or the like. They follow its role, and not its name."""
    roles = snapshot.roles_of(content)
    return [
        Use(choice.files_in(snapshot)[0].name, TEMPLATE_KEY + f".{choice.name}" * (choice.name != DEFAULT), "needs")
        for choice in (template_choices(snapshot) if roles else ())
        if any(role in choice.text_in(snapshot) for role in roles)
    ]
