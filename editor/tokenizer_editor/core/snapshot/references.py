"""The one list of the places that name a token or its id. Every edit, `uses` and the rules read it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..derived import derived
from ..formats import names
from ..formats.base import JsonFile
from ..formats.template_files import TemplateFile
from ..schema.references import Reference, TokenQuery, Use
from ..schema.roles import role_phrase
from ..schema.vocabulary import MARKER, is_reserved
from .processor import processor_references
from .snapshot import Snapshot


def query_for(snapshot: Snapshot, contents: Iterable[str], are_entries: bool = False) -> TokenQuery:
    """A template does not name the ordinary entries that spell its words, so of entries only markers count there."""
    wanted = dict.fromkeys(contents)
    by_id = {token_id: name for name in wanted if (token_id := snapshot.id_of(name)) is not None}
    in_texts = [name for name in wanted if name[:1] in "<[" and MARKER.fullmatch(name)] if are_entries else wanted
    return TokenQuery(wanted, by_id, snapshot.table.by_content, in_texts)


def references_to(snapshot: Snapshot, contents: Iterable[str], are_entries: bool = False) -> list[Reference]:
    query = query_for(snapshot, contents, are_entries)
    in_files = (reference for file in snapshot.files.values() for reference in file.references(query))
    return [
        *(replace(each, bond="mentions", obstacle=None) if _is_ignored(snapshot, each) else each for each in in_files),
        *_default_roles(snapshot, query),
        *(reference for family in snapshot.families for reference in family.references(snapshot, query)),
        *processor_references(snapshot, query),
    ]


@derived
def reserved_names(snapshot: Snapshot) -> list[str]:
    """The added tokens and base entries that are named as spare slots are."""
    in_base = snapshot.vocabulary.reserved if snapshot.vocabulary else ()
    return list(dict.fromkeys([*filter(is_reserved, snapshot.table.by_content), *in_base]))


def spare_among(snapshot: Snapshot, contents: Iterable[str]) -> set[str]:
    """Those that have a reserved slot's name, unless a role, a template or the stop ids have put them to use."""
    reserved = set(filter(is_reserved, contents))
    return reserved - {
        each.token
        for each in (references_to(snapshot, reserved) if reserved else ())
        if each.bond == "needs" or (each.bond == "lists" and "eos_token_id" in each.key)
    }


def uses_of(snapshot: Snapshot, content: str) -> list[Use]:
    """Each place once, with those that define the token first."""
    query = query_for(snapshot, [content])
    definitions = [each for file in snapshot.files.values() for each in file.definitions(query)]
    found: dict[tuple[str, str], Use] = {}
    for each in (*definitions, *references_to(snapshot, [content])):
        if (each.file, each.key) not in found or each.obstacle:
            found[each.file, each.key] = Use(
                each.file, each.key, each.bond, each.obstacle, _is_default(snapshot, each), each.caution, each.part
            )
    return list(found.values())


def _is_default(snapshot: Snapshot, reference: Reference) -> bool:
    file = snapshot.file(reference.file, JsonFile)
    return reference.is_assumed and (file is None or file.value.get(reference.key) is None)


def _is_ignored(snapshot: Snapshot, reference: Reference) -> bool:
    """Whether another file's word on the same thing is the one that loads."""
    if reference.role:
        return snapshot.roles.get(reference.role) != reference.token
    is_template = reference.file == names.CONFIG and reference.key.startswith("chat_template")
    return is_template and bool(snapshot.files_of(TemplateFile))


def _default_roles(snapshot: Snapshot, query: TokenQuery) -> Iterator[Reference]:
    written = snapshot.config.roles if snapshot.config else {}
    for role, name in snapshot.assumed_roles.items():
        if name in query.names and role not in written and snapshot.written_roles.get(role, name) == name:
            yield Reference(name, names.CONFIG, role, phrase=role_phrase(role), is_assumed=True, role=role)
