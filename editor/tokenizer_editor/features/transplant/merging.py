"""Adding to a tokenizer what only another has, and giving both the same ids."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import Annotated

from ...core.errors import RefusedError
from ...core.notes import collecting_notes
from ...core.phrases import count, in_a_row, quote
from ...core.schema.id_map import IdMap
from ...core.schema.stages import CUTTING_STAGES
from ...core.schema.token import AddedToken, NewToken
from ...core.snapshot.in_effect import written_pipeline
from ...core.snapshot.loaded_ids import all_ids
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...operations.compound import Reported, UseVersion
from ...operations.entries import names_by_id
from ...operations.fields import Option
from ...operations.renumbering import renumbered
from ...operations.token_store import unwritten_specials
from ...operations.token_writing import add
from ...operations.unsaved import Unsaved
from ...storage.reading import Opened
from .conflicts import Conflict, conflicts_between, picked, taking
from .merged_entries import missing_entries, require_same_kind, with_entries
from .other import WithOther, donor_of, require_sound_pair, with_rows

_MOST_CONFLICTS_TOLD = 20
_TAKE_HELP = "settle a conflict the other's way, such as role:eos, or all flags, roles or templates; repeatable"


class Merge(WithOther):
    """Add the tokens and base entries that only another tokenizer has.

    Where the two differ in a flag, a role or a template, this one stays as it is unless you take the other's.
    """

    op = "merge"

    align: Annotated[bool, Option("give each of the other's tokens the other's id; this one's own follow them")] = False
    take: Annotated[list[str], Option(_TAKE_HELP, "CONFLICT", repeats=True)] = []

    @property
    def title(self) -> str:
        return f"Merge with {self.other}"

    def with_opened(self, other: Opened, unsaved: Unsaved, context: Context) -> Reported:
        require_sound_pair(unsaved, other)
        require_same_kind(ours := unsaved.edited, theirs := other.snapshot)
        conflicts, title = conflicts_between(ours, theirs), f"Merge with {other.source.name}"
        taken = dict.fromkeys(picked(conflicts, self.take, theirs))
        entries, markers = missing_entries(ours, theirs)
        tokens = _missing_tokens(ours, theirs)
        with collecting_notes() as notes:
            result = _with_all(ours, theirs, [*entries, *markers * self.align], tokens, bool(entries), context)
            result = _aligned(result, theirs) if self.align else result
            for operation in taking(list(taken), result, theirs):
                result = operation.edit(result)
        id_map = IdMap.by_name(all_ids(ours), ids := all_ids(result))
        rows = theirs.architecture.output_rows if self.align else None
        result = with_rows(result, rows, id_map, unsaved)
        donor = donor_of(other, {ids[name]: name for name in all_ids(theirs) if name in ids}, rows)
        steps = [UseVersion(name=title, version=result, ids=replace(id_map, donors=[donor] * bool(id_map)))]
        figures = {
            "tokens": len(tokens),
            "entries": len(entries),
            "moved": len(id_map.moved),
            "conflicts": [each._asdict() | {"taken": each in taken} for each in conflicts],
        }
        summary = [_summary(len(tokens), len(entries), len(id_map.moved), self.align), *_told(conflicts, taken)]
        remarks = [*(note.text for note in notes if not note.is_routine), *_about_pipeline(ours, theirs)]
        recorded = self.model_copy(update={"other": other.source.address})
        return Reported(
            name=title,
            operations=steps * (result is not ours),
            recorded=[recorded],
            summary_line="\n".join(summary),
            remarks=remarks,
            figures=figures,
            json_key=self.op,
        )


def _missing_tokens(ours: Snapshot, theirs: Snapshot) -> list[AddedToken]:
    """By id. A base entry that a role makes special is an added token in all but name."""
    known = {*ours.table.by_content, *(token.content for token in unwritten_specials(ours))}
    unwritten = (token for token in unwritten_specials(theirs) if ours.id_of(token.content) is None)
    tokens = (token for token in (*theirs.table.tokens, *unwritten) if token.content and token.content not in known)
    return sorted(tokens, key=lambda token: token.id)


def _with_all(
    ours: Snapshot, theirs: Snapshot, names: Sequence[str], tokens: Sequence[AddedToken], grows: bool, context: Context
) -> Snapshot:
    """Unless the base vocabulary `grows` anyway, its `names` are markers, which become added tokens."""
    new = {token.content: NewToken(token.content, token.flags) for token in tokens}
    if grows:
        ours = with_entries(ours, theirs, [name for name in names if name not in new], context)
    else:
        new = {name: NewToken(name, {"normalized": False}) for name in names} | new
    if not new:
        return ours
    result = add(ours, list(new.values()))
    listed = [name for name in theirs.listed if name in new and result.table.by_content[name].special]
    return result.with_listed(list(dict.fromkeys([*result.listed, *listed])))


def _aligned(merged: Snapshot, theirs: Snapshot) -> Snapshot:
    try:
        first = names_by_id(theirs)
    except RefusedError:
        raise RefusedError("The other has ids that are missing or used twice, so these cannot get the same.") from None
    ids = {name: index for index, name in enumerate(dict.fromkeys([*first, *names_by_id(merged)]))}
    entries = merged.base_ids.keys() - merged.table.by_content.keys()
    return renumbered(merged, ids, max(map(ids.__getitem__, entries), default=-1) + 1)


def _summary(tokens: int, entries: int, moved: int, is_aligned: bool) -> str:
    added = in_a_row([count(n, noun) for n, noun in ((tokens, "added token"), (entries, "base entry")) if n])
    said = f"This adds {added}." if added else "The other has no token that this one lacks."
    if not is_aligned:
        return said + " No id moves." * bool(added)
    moves = f", and {count(moved, 'token')} of this one {'moves' if moved == 1 else 'move'}" * bool(moved)
    return f"{said} Each of the other's tokens has the other's id{moves}."


def _about_pipeline(ours: Snapshot, theirs: Snapshot) -> Iterator[str]:
    one, other = written_pipeline(ours), written_pipeline(theirs)
    if one and other and any(one[stage] != other[stage] for stage in CUTTING_STAGES):
        yield "This one keeps its normalizer and pre-tokenizer. The other's differ, and may cut some text otherwise."


def _told(conflicts: Sequence[Conflict], taken: Container[Conflict]) -> Iterator[str]:
    for each in conflicts[:_MOST_CONFLICTS_TOLD]:
        winner = "The other's was taken" if each in taken else "This one's stays"
        yield f"Conflict {quote(each.key)}: {each.ours} here, {each.theirs} there. {winner}."
    if (more := len(conflicts) - _MOST_CONFLICTS_TOLD) > 0:
        yield f"And {count(more, 'more conflict')}."
