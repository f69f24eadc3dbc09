"""Finding a token by its name, and what relies on it."""

from collections.abc import Iterable

from ..formats.model_config import STOP_KEY
from ..model.errors import RefusedError
from ..model.escapes import quote
from ..model.references import Reference, Use
from ..model.token import AddedToken
from ..snapshot.references import references_to, uses_of
from ..snapshot.snapshot import Snapshot


def tokens_in_use(snapshot: Snapshot, contents: Iterable[str]) -> dict[str, list[Reference]]:
    """For each of these tokens that something relies on, those places."""
    uses: dict[str, list[Reference]] = {}
    for reference in references_to(snapshot, contents):
        if reference.bond == "needs":
            uses.setdefault(reference.token, []).append(reference)
    return uses


def refuse_if_in_use(snapshot: Snapshot, contents: Iterable[str]) -> None:
    for content, uses in tokens_in_use(snapshot, contents).items():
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
            known = f"{quote(content)} is id {snapshot.id_of(content)} of the base vocabulary, not an added token."
            raise RefusedError(known if content in snapshot.base_ids else f"There is no token {quote(content)}.")
    return [added[content] for content in dict.fromkeys(contents)]


def require_known(snapshot: Snapshot, content: str) -> int:
    token_id = snapshot.id_of(content)
    if token_id is None:
        raise RefusedError(f"There is no token {quote(content)}.")
    return token_id


def find_uses(snapshot: Snapshot, content: str) -> list[Use]:
    if not snapshot.knows_by_name_only(content):
        require_known(snapshot, content)
    return uses_of(snapshot, content)
