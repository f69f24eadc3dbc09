"""Turning a history, or a comparison of two tokenizers, into steps."""

from collections.abc import Collection, Container, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from ...checks.compare.differences import compare, flag_changes, in_like_terms, role_changes
from ...checks.compare.lines import DifferenceLine, Subject, describe
from ...checks.compare.settings import own_setting_changes, stop_changes
from ...core.derived import cached
from ...core.errors import RefusedError
from ...core.formats import names
from ...core.formats.model_config import ModelConfigFile
from ...core.formats.referring import ids_in
from ...core.formats.role_files import LIST
from ...core.formats.token_keys import spelt
from ...core.schema.runs import Run, find_runs
from ...core.schema.stages import STAGES
from ...core.schema.token import make_token, with_loader_defaults
from ...core.schema.vocabulary import is_reserved
from ...core.snapshot.generation import FRAME_SETTINGS, adds_token, stop_tokens
from ...core.snapshot.snapshot import Snapshot
from ...core.values import ABSENT, Json
from ...encoding.context import Context
from ...operations.adding import AddTokens
from ...operations.base import Applied, Operation
from ...operations.chat_templates import ChangeTemplate
from ...operations.counting import counting_family
from ...operations.flags import ChangeFlags, ListTokens
from ...operations.history import History
from ...operations.moving import Reorder
from ...operations.pipeline import SetStage
from ...operations.ranges import AddRange, range_fields
from ...operations.removing import RemoveTokens, placeholder
from ...operations.renaming import RenameTokens
from ...operations.repairs.portability import WriteKey
from ...operations.repairs.references import WriteTokenIds
from ...operations.roles import AssignRole
from ...operations.settings import ChangeSetting
from ...operations.stopping import StopAt
from ...operations.unsaved import Unsaved
from ...operations.usual_flags import is_plain_text
from .entry_steps import Wanted, entry_additions, entry_removals, first_missing_entry, is_entry_only_of
from .files import Recipe, recipe_so_far, write_recipe
from .results import extended, with_result

_ROUNDS = 3
_MOST_SLOTS = 1000
# Beyond this, renames are one step.
_MOST_SINGLE_RENAMES = 20


@dataclass(frozen=True)
class Recording:
    """The steps that lead to `result`. `left_out` says what they cannot express."""

    steps: list[Operation]
    left_out: list[str]
    result: Snapshot
    start: Snapshot

    @cached
    def recipe(self) -> Recipe:
        return with_result(self.steps, self.result, self.start)

    def write(self, path: Path) -> None:
        write_recipe(path, self.recipe)

    def explain_left_out(self, heading: str = "The steps cannot express:", most: int = 20) -> str:
        rest = [f"and {len(self.left_out) - most:,} more"] if len(self.left_out) > most else []
        return "\n• ".join([heading, *self.left_out[:most], *rest]) if self.left_out else ""


def append_edit(path: Path, applied: Applied, before: Unsaved, context: Context) -> int:
    """Add one edit to a recipe. Returns how many steps that took."""
    steps = applied.operation.steps() or ()
    whole = extended(recipe_so_far(path), steps, before, applied.snapshot, context)
    write_recipe(path, whole._replace(steps=steps), append=True)
    return len(steps)


def record_history(history: History) -> Recording:
    """The edits from opening to the current step."""
    steps, left_out = list[Operation](), list[str]()
    for position, step in enumerate(history.steps[: history.position], 1):
        if (recorded := step.operation.steps()) is None:
            before, after = (history.replay(place)[place] for place in (position - 1, position))
            effect = record_difference(before, after)
            recorded = effect.steps
            left_out += effect.left_out
            if after.vocabulary and not before.vocabulary:
                left_out.append(f"The vocabulary that came with “{step.operation.title}”.")
        steps += recorded
    return Recording(steps, left_out, history.current, history.opened)


def record_difference(start: Snapshot, goal: Snapshot, only: Collection[Subject] | None = None) -> Recording:
    """The steps that turn `start` into `goal`. Each is tried, so what remains afterwards is known for certain."""
    if only is not None:
        only = {*only, *_renames_behind_roles(start, goal, only)}

    def wanted(aspect: str, name: str) -> bool:
        return only is None or Subject(aspect, name) in only

    steps, reached = list[Operation](), start
    # One step can clear the way for another that was refused, or have a side effect to take back.
    for _ in range(_ROUNDS):
        before, refusals, refused_names = reached, [], set[str]()
        for propose in _PROPOSERS:
            for step in list(propose(*in_like_terms(reached, goal), wanted)):
                try:
                    if step not in steps and (result := step.apply(reached).snapshot) is not reached:
                        reached = result
                        steps.append(step)
                except RefusedError as error:
                    refusals.append(f"{step.title}: {error}")
                    refused_names.update(step.introduced())
        if reached is before:
            break
    # Whoever chose some differences saw them from the goal to the start.
    lines = describe(compare(reached, goal) if only is None else compare(goal, reached))
    lines = [line for line in lines if not (line.kind in ("added", "removed") and refused_names.issuperset(line.names))]
    left = [_as_left_out(line) for line in lines if only is None or not line.subjects.isdisjoint(only)]
    lacks_file = reached.vocabulary and reached.can("pipeline") and not reached.tokenizer
    if lacks_file and goal.tokenizer and goal.family != start.family:
        left.append(f"The pipeline, since only one side has a {names.TOKENIZER}. Record the edit itself.")
    return Recording(steps, [*refusals, *left], reached, start)


def _renames_behind_roles(start: Snapshot, goal: Snapshot, chosen: Collection[Subject]) -> Iterator[Subject]:
    """A role that keeps its id differs only by its token's name."""
    for item in role_changes(start, goal):
        if item.old and item.new and Subject("role", item.role) in chosen:
            token_id = start.id_of(item.old)
            if token_id is not None and token_id == goal.id_of(item.new):
                yield from (Subject("token", item.old), Subject("token", item.new))


def _names_of(ids: list[int], ours: list[int], start: Snapshot, goal: Snapshot) -> list[str]:
    """As the goal has them. An id that is among `ours` already goes by our name, if its rename was not chosen."""
    named = ((token_id, goal.name_of(token_id) or "") for token_id in ids)
    return [
        (start.name_of(i) or name) if name and i in ours and start.id_of(name) is None else name for i, name in named
    ]


def _as_left_out(line: DifferenceLine) -> str:
    if line.kind == "moved":
        return f"{line.text}. A token can move only together with those whose ids it takes."
    is_no_setting = line.kind == "setting" and ":" in line.names[0]
    return f"{line.kind} {line.text}" + (". No edit changes this." if is_no_setting else "")


def _holds_removed(start: Snapshot, goal: Snapshot, token_id: int) -> bool:
    """Whether the goal has a placeholder where the start has a token that is gone."""
    old = start.table.by_id.get(token_id)
    is_gone = old is not None and goal.id_of(old.content) is None
    return is_gone and goal.name_of(token_id) == placeholder(start, token_id).content


def _counts(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    """Where a setting such as `extra_ids` tells the truth about the goal's tokens, it makes them."""
    for change in own_setting_changes(start, goal):
        family = counting_family(start, change.name)
        if not (family and type(change.new) is int and change.new > 1 and wanted("setting", change.key)):
            continue
        with suppress(RefusedError):
            counted, gone = family.recount(goal, change.new)
            if not gone and all(name in goal.table.by_content for name in counted):
                moves = any(start.id_of(name) not in (None, goal.id_of(name)) for name in counted)
                yield ChangeSetting(key=change.name, value=change.new, renumber=moves or family.count_moves_ids)


def _renames(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    same_base = (start.vocabulary and start.vocabulary.size) == (goal.vocabulary and goal.vocabulary.size)
    found, is_same_set = {}, start.table.by_content.keys() == goal.table.by_content.keys()
    # A slot that was taken over and then removed is in neither table. Many such entries mean another vocabulary.
    in_base = (
        start.base_ids.items() - goal.base_ids.items()
        if same_base and start.vocabulary is not goal.vocabulary
        else set()
    )
    slots = {token_id for name, token_id in in_base if is_reserved(name)} if len(in_base) <= _MOST_SLOTS else set()
    for token_id in sorted(start.table.by_id.keys() | goal.table.by_id.keys() | slots):
        old, new = start.name_of(token_id), goal.name_of(token_id)
        if not (old and new) or old == new or _holds_removed(start, goal, token_id):
            continue
        is_new_entry = is_entry_only_of(goal, start, new) and old not in start.base_ids
        is_plain = goal.id_of(old) is None and start.id_of(new) is None and not is_new_entry
        # In the base vocabulary a name is handed on to another id, unless the tokens have only changed places.
        is_passed_on = same_base and (old in start.base_ids or old in goal.base_ids or new in start.base_ids)
        is_passed_on = is_passed_on and not (is_same_set and old in goal.table.by_content)
        if wanted("token", old) and wanted("token", new) and (is_plain or is_passed_on):
            found[old] = new
    if len(found) > _MOST_SINGLE_RENAMES or not found.keys().isdisjoint(found.values()):
        yield RenameTokens.of(found)
    else:
        yield from (RenameTokens(old=old, new=new) for old, new in found.items())


def _additions(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    entry = first_missing_entry(start, goal)
    end = entry if entry is not None and wanted("token", goal.name_of(entry) or "") else goal.size
    new = [
        token
        for name, token in goal.table.by_content.items()
        if name and name not in start.table.by_content and wanted("token", name)
        if token.id < end and not _holds_removed(start, goal, token.id)
    ]
    listed = set(goal.listed)

    def form(run: Run) -> tuple[Any, ...]:
        first = run.tokens[0]
        is_listed = first.special and all(token.content in listed for token in run.tokens)
        # With no vocabulary each step gives its own first id.
        return run.spec, first.flag_values, is_listed, None if start.vocabulary else first.id

    for (spec, _, is_listed, first_id), runs in groupby(find_runs(new), form):
        tokens = [token for run in runs for token in run.tokens]
        usual = make_token(0, "", {"special": tokens[0].special}).flags
        flags: Json = {
            flag: value for flag, value in tokens[0].flags.items() if value != usual[flag] or flag == "special"
        }
        if not spec and any(is_plain_text(start, token.content) for token in tokens):
            flags = with_loader_defaults(flags)
        if spec:
            yield AddRange(**range_fields(spec), **flags, listed=is_listed, first_id=first_id)
        else:
            yield AddTokens(tokens=[token.content for token in tokens], **flags, listed=is_listed, first_id=first_id)


def _roles(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    yield from (AssignRole.of(item.role, item.new) for item in role_changes(start, goal) if wanted("role", item.role))


def _settings(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    for change in own_setting_changes(start, goal):
        if change.is_template and wanted("setting", change.key):
            yield ChangeTemplate(text=change.new, name=change.name, unset=change.new is None)
        elif counting_family(start, change.name) and wanted("setting", change.key):
            yield WriteKey(key=change.name, value=ABSENT if change.new is None else change.new)
        elif change.name != LIST and wanted("setting", change.key):
            yield ChangeSetting.of(change.name, ABSENT if change.new is None else change.new)


def _list(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    if start.listed == goal.listed or not wanted("setting", LIST):
        return
    old, new = set(start.listed), set(goal.listed)
    if old == new:
        yield ChangeSetting.of(LIST, list(goal.listed))
    if off := [name for name in start.listed if name not in new]:
        yield ListTokens(tokens=off, unset=True)
    if on := [name for name in goal.listed if name not in old]:
        yield ListTokens(tokens=on)


def _framing(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    """The post-processor can differ with no flag to show for it."""
    if start.tokenizer and goal.tokenizer and wanted("setting", f"{names.TOKENIZER}:post_processor"):
        for key in FRAME_SETTINGS:
            if (adds := adds_token(goal, key)) != adds_token(start, key):
                yield ChangeSetting.of(key, adds)


def _stages(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    old, new = (side.tokenizer.pipeline if start.tokenizer and side.tokenizer else {} for side in (start, goal))
    for stage in STAGES if new else ():
        if old[stage] != new[stage] and wanted("setting", f"{names.TOKENIZER}:{stage}"):
            yield SetStage(stage=stage, value=new[stage], unset=new[stage] is None)


def _flags(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    flags: dict[str, Json] = {}
    ours = {
        token.content: mine.content
        for token in goal.table.tokens
        if (mine := start.table.by_id.get(token.id)) and not _holds_removed(start, goal, token.id)
        if start.id_of(token.content) is None and goal.id_of(mine.content) is None
    }
    for change in flag_changes(start, goal, ours):
        if wanted(change.flag, content := ours.get(change.content, change.content)) or wanted("token", content):
            flags.setdefault(content, {})[change.flag] = change.new
    alike: dict[tuple[tuple[str, bool], ...], list[str]] = {}
    for content, values in flags.items():
        alike.setdefault(tuple(values.items()), []).append(content)
    yield from (ChangeFlags(tokens=contents, **dict(values)) for values, contents in alike.items())


def _removals(start: Snapshot, goal: Snapshot, wanted: Wanted, spared: Container[str] = ()) -> Iterator[Operation]:
    gone = [
        token
        for token in start.table.tokens
        if token.content not in goal.table.by_content and token.content not in spared and wanted("token", token.content)
    ]
    held = {token.content for token in gone if _holds_removed(start, goal, token.id)}
    if held:
        are_last = goal.size - 1 in start.ids_of(held) or None
        yield RemoveTokens(tokens=[token.content for token in gone if token.content in held], keep_ids=are_last)
    if others := [token.content for token in gone if token.content not in held]:
        moved = [t.content for t in start.table.tokens if goal.id_of(t.content) not in (None, t.id)]
        renumber = bool(moved) and all(wanted("token", name) for name in moved)
        frees_ids = not renumber and max(start.ids_of(others)) >= goal.size
        stay = start.vocabulary and start.vocabulary.kind == "Unigram" and any(name in goal.base_ids for name in others)
        yield RemoveTokens(
            tokens=others, renumber=renumber, keep_ids=False if frees_ids else None, keep_entries=bool(stay)
        )


def _removals_before_entries(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    """Adding entries copies the tokens before them into the base, where a later removal leaves them."""
    if first_missing_entry(start, goal) is not None:
        yield from _removals(start, goal, wanted, spared=goal.base_ids)


def _order(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    """A token that the goal has at another id moves there, so that its embedding row is known to move too."""
    ids = {t.content: i for t in start.table.tokens if (i := goal.id_of(t.content)) is not None and i != t.id}
    ids = {name: i for name, i in ids.items() if wanted("token", name)}
    if ids and set(ids.values()) == set(map(start.id_of, ids)):
        yield Reorder(tokens=sorted(ids, key=ids.__getitem__))


def _model_ids(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    for config in goal.files_of(ModelConfigFile):
        if (ours := start.file(config.name, ModelConfigFile)) is None:
            continue
        old, new = ours.token_ids(), config.token_ids()
        for path in dict.fromkeys([*new, *old]):
            key, value, was = spelt(path), new.get(path), old.get(path)
            contents = _names_of(ids_in(value), ids_in(was), start, goal)
            if value == was or not wanted("setting", f"{config.name}:{key}"):
                continue
            if value is None:
                yield WriteTokenIds(tokens=[], file=config.name, key=key, form="null" if path in new else "absent")
            elif contents and all(contents):
                form: Literal["id", "list"] = "list" if isinstance(value, list) else "id"
                yield WriteTokenIds(tokens=contents, file=config.name, key=key, form=form)


def _stops(start: Snapshot, goal: Snapshot, wanted: Wanted) -> Iterator[Operation]:
    if any(wanted("setting", change.key) for change in stop_changes(start, goal)):
        old, new = stop_tokens(start), _names_of(goal.stops.ids, start.stops.ids, start, goal)
        if on := [name for name in new if name and name not in old]:
            yield StopAt(tokens=on)
        if off := [name for name in old if name not in new]:
            yield StopAt(tokens=off, unset=True)


_PROPOSERS = (
    _counts,
    entry_removals,
    _renames,
    _removals_before_entries,
    _additions,
    entry_additions,
    _roles,
    _settings,
    _list,
    _framing,
    _flags,
    _removals,
    _order,
    _model_ids,
    _stops,
    _stages,
)
