"""Where llama.cpp ends generation. It never reads a list of stop ids."""

from collections.abc import Iterator

from ....checks.problem import Finding, Fix, applicable
from ....checks.rules.chat import turn_end
from ....checks.rules.meanings import wrong_ids
from ....checks.rules.row_warnings import warning_of_rows
from ....checks.rules.shared import also, stop_fix
from ....core.formats import names
from ....core.formats.model_config import STOP_KEY
from ....core.phrases import quote, quote_some
from ....core.snapshot.generation import generates_text, stop_obstacle
from ....core.snapshot.snapshot import Snapshot
from ....operations.adding import AddTokens
from ....operations.base import Operation
from ....operations.repairs.agreement import CopyTokens
from ....operations.repairs.loading import WriteTokenizerJson
from ....operations.repairs.portability import WriteKey
from ....operations.roles import AssignRole
from ...gguf.conversion import Route, converted_eos, route_of, stops_by_name
from ...gguf.snapshot import llama_cpp_stop_ids
from ...gguf.stop_names import infill_role_of
from ..served import Served, llama_cpp_rule

_IN_THE_GGUF = "After conversion, open the GGUF here and make it a stop token there."


def _stopping(snapshot: Snapshot) -> str:
    stops = quote_some(filter(None, map(snapshot.name_of, llama_cpp_stop_ids(snapshot))))
    return f"stops only at {stops}" if stops else "has no id to stop at"


def _fixes(snapshot: Snapshot, name: str, keeping: set[int]) -> list[Fix]:
    """A folder hands on one id, that of eos. It is offered only if no id in `keeping` is lost for it."""
    if snapshot.own_runtime:
        return applicable(snapshot, stop_fix(name))
    if name not in snapshot.table.by_content:  # As eos, it would no longer be ordinary text.
        return []
    wanted = {*snapshot.ids_of([name]), *keeping.intersection(llama_cpp_stop_ids(snapshot))}
    as_eos = Fix(f"Make {quote(name)} the eos token", False, [AssignRole.of("eos", name)])
    fixes = applicable(snapshot, warning_of_rows(snapshot, as_eos, name))
    return [fix for fix in fixes if wanted <= set(llama_cpp_stop_ids(fix.operation.apply(snapshot).snapshot))]


@llama_cpp_rule("error", "The converter will find no eos")
def llama_cpp_finds_no_eos(served: Served) -> Iterator[Finding]:
    """The converter takes eos from tokenizer.json's added tokens, or from config.json unless that has a list. With
    neither, llama.cpp takes id 11 of a byte-level vocabulary, which is usually the comma.
    """
    snapshot, loader = served.snapshot, served.transformers
    if route_of(snapshot) is not Route.BYTE_LEVEL or not snapshot.model_config or stop_obstacle(snapshot):
        return
    if converted_eos(snapshot) is None:
        eos, steps = snapshot.roles.get("eos_token"), list[Operation]()
        if eos:
            steps = [WriteTokenizerJson(text=loader.tokenizer_json())] if loader and not snapshot.tokenizer else []
            steps += [] if eos in snapshot.table.by_content else [AddTokens(tokens=[eos], special=True)]
            steps += [
                CopyTokens(tokens=[eos]),
                WriteKey(key="eos_token", value=eos),
            ]
        fixes = applicable(snapshot, Fix(f"Write the eos token to {names.TOKENIZER}", True, steps))
        yield Finding(
            names.MODEL_CONFIG,
            f"The converter finds no single eos id, in {names.TOKENIZER} or in {names.MODEL_CONFIG}. llama.cpp then "
            f"takes id 11, and ends every answer at its first {quote(snapshot.name_of(11) or '')}.",
            fixes=[fix for fix in fixes if converted_eos(fix.operation.apply(snapshot).snapshot) is not None],
            setting="eos_token",
        )


@llama_cpp_rule("error", "llama.cpp will not stop at a turn's end", "both")
def llama_cpp_turn_does_not_stop(served: Served) -> Iterator[Finding]:
    """The token that ends the assistant's turn is neither eos nor one of the names that llama.cpp stops at, such as
    `<|im_end|>`. Renaming it loses that stop.
    """
    snapshot, end = served.snapshot, turn_end(served.loaders)
    if end and snapshot.vocabulary and generates_text(snapshot) and end.id not in llama_cpp_stop_ids(snapshot):
        fixes = _fixes(snapshot, end.content, set())
        yield Finding(
            snapshot.template_file,
            f"The template ends a turn with {quote(end.content)} (id {end.id}), but llama.cpp {_stopping(snapshot)}. "
            f"The model will run on past its answer.{'' if fixes or snapshot.own_runtime else ' ' + _IN_THE_GGUF}",
            [end.content],
            fixes,
        )


@llama_cpp_rule("warning", "A stop id does not reach llama.cpp")
def llama_cpp_loses_stop_id(served: Served) -> Iterator[Finding]:
    """The converter ignores generation_config.json, and any list of ids in config.json. Only eos carries over."""
    snapshot, end = served.snapshot, turn_end(served.loaders)
    if stop_obstacle(snapshot) or route_of(snapshot) is None:
        return
    stops, kept = snapshot.stops.ids, {*llama_cpp_stop_ids(snapshot), end.id if end else None}
    lost = [name for token_id in stops if token_id not in kept and (name := snapshot.name_of(token_id))]
    source = snapshot.stops.file
    if any((file.name, path[-1]) == (source, STOP_KEY) for file, path, _ in wrong_ids(snapshot)):
        # An ordinary entry is then a stop by mistake, which model-config-id mends.
        lost = [name for name in lost if name in snapshot.table.by_content]
    for contents in served.apart(lost):
        yield Finding(
            source,
            f"transformers stops at {quote(contents[0])} (id {snapshot.id_of(contents[0])}), but llama.cpp "
            f"{_stopping(snapshot)}.{also(contents)} {_IN_THE_GGUF}",
            contents,
            _fixes(snapshot, contents[0], {*stops, *([end.id] if end else [])}) if len(lost) == 1 else [],
        )


@llama_cpp_rule("note", "llama.cpp stops at this name")
def llama_cpp_stops_by_name(served: Served) -> Iterator[Finding]:
    """llama.cpp ends generation at some 30 names, such as `<|end|>` and `<reponame>`, although they are no stop ids."""
    snapshot, end = served.snapshot, turn_end(served.loaders)
    if stop_obstacle(snapshot) or route_of(snapshot) is None:
        return
    meant = {*snapshot.stops.ids, *snapshot.ids_of(snapshot.roles.values()), end.id if end else None}
    named = {str(snapshot.name_of(token_id)): token_id for token_id in stops_by_name(snapshot)}
    for contents in served.apart([name for name, token_id in named.items() if token_id not in meant]):
        roles = set(filter(None, map(infill_role_of, contents)))
        rivals = ([name for name in named if infill_role_of(name) == role] for role in sorted(roles))
        doubts = "".join(f" It takes only one of {quote_some(each)}." for each in rivals if len(each) > 1)
        yield Finding(
            snapshot.token_file,
            f"When the model writes {quote(contents[0])}, transformers goes on, but llama.cpp "
            f"{'may stop' if doubts else 'stops'} because of that name.{also(contents)}{doubts} "
            "If answers are meant to hold it, rename it.",
            contents,
        )
