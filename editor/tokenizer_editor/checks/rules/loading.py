"""The table against what each real loader made of the files."""

from collections.abc import Iterator, Sequence

from ...core.errors import LoaderError
from ...core.formats import names
from ...core.formats.base import BrokenFile
from ...core.formats.referring import role_of
from ...core.formats.role_files import EXTRA
from ...core.phrases import quote, quote_some, quote_text
from ...core.schema.probe_texts import VARIED_TEXTS, probe_texts
from ...core.schema.roles import STANDARD_ROLES, role_label
from ...core.schema.token import FLAGS
from ...core.snapshot.families.classes import GENERIC_IN_5
from ...core.snapshot.families.translation import SOURCE
from ...core.snapshot.snapshot import Snapshot
from ...core.values import ABSENT
from ...encoding.loader import Loader
from ...encoding.loaders import Loaders
from ...encoding.runtimes import TRANSFORMERS
from ...encoding.worker.protocol import PROCESSOR
from ...operations.repairs.ids import WriteIds
from ..causes.cause import Cause, find_cause
from ..compare.on_text import first_parting
from ..problem import Finding, Fix, Rule, applicable, loader_rule
from .library_formats import has_unknown_format
from .meanings import fills_media, missing_processor_tokens, wrong_ids
from .portability import class_breaks_transformers_4, list_breaks_transformers_4
from .shared import generic_class_fixes, setting_fix

_WRITE_IDS = Fix("Write the ids down in a tokenizer.json", False, [WriteIds()])


def wrongly_loaded(snapshot: Snapshot, loader: Loader) -> dict[str, int | None]:
    """The tokens that this loader gives another id than the table, or with None does not have."""
    assert loader.report
    loaded = loader.added_ids
    found = {
        name: loaded.get(name) for name, token in snapshot.table.by_content.items() if loaded.get(name) != token.id
    }
    # A base entry that a loader does not treat as added keeps its id; another rule reports the missing entry.
    found = {name: i for name, i in found.items() if i is not None or name not in snapshot.base_ids}
    return found | {name: i for name, i in loader.report.ids.items() if i != snapshot.id_of(name) and name not in found}


def _failure(loader: Loader) -> tuple[str, str] | None:
    """What went wrong, and the library's words for it."""
    if loader.error and not loader.lacks:
        return "cannot load this folder", loader.error
    try:
        if loader.report:
            loader.ids(VARIED_TEXTS, special=True)
    except LoaderError as error:
        loader.require_sound_environment()
        return "cannot encode ordinary text", str(error)
    return None


def _break_transformers_4(snapshot: Snapshot, keys: Sequence[object]) -> bool:
    """Whether rules that read the files say so of each key. They have the right fix, too."""
    rules: dict[object, Rule] = {EXTRA: list_breaks_transformers_4, "tokenizer_class": class_breaks_transformers_4}
    return bool(keys) and all(key in rules and rules[key].problems(snapshot) for key in keys)


@loader_rule("error", "The tokenizer does not load")
def load_fails(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """A loader raises, crashes or runs out of time, on loading the folder or on encoding ordinary text.

    The file and the key at fault are found by loading the folder without each suspect.
    """
    failures = {loader: failure for loader in loaders.all if (failure := _failure(loader))}
    in_pipeline = None
    # tokenizer.json alone is the quickest to try, and what it fails on is the likely cause for the others too.
    if (alone := loaders.as_written) and alone in failures:
        found = not has_unknown_format(alone) and find_cause(loaders, alone, None, failures[alone][1], VARIED_TEXTS)
        in_pipeline = found or Cause(names.TOKENIZER)
    unexplained = Cause(names.TOKENIZER if in_pipeline or not snapshot.config else names.CONFIG)
    for loader, (what, error) in failures.items():
        if has_unknown_format(loader):
            continue
        cause = in_pipeline if loader is alone else find_cause(loaders, loader, None, error, VARIED_TEXTS, in_pipeline)
        cause = cause or unexplained
        # The generic class, which transformers 5 picks for some model types, needs a tokenizer.json.
        needs_ids = loader.error and snapshot.computes_ids and snapshot.class_name == GENERIC_IN_5
        fixes = [_WRITE_IDS] if needs_ids else cause.fixes
        keys = tuple(culprit.key for culprit in cause.culprits)
        if snapshot.tokenizer and keys == ("tokenizer_class",):
            fixes = fixes or generic_class_fixes(snapshot)
        is_foretold = loader.key != TRANSFORMERS.key and _break_transformers_4(snapshot, keys)
        message = cause.message(f"{loader.label} {what}", error)
        yield Finding(cause.file, message, fixes=fixes, key=loader.key, is_foretold=is_foretold)


@loader_rule("error", "A file of the model does not load", blocks=True)
def model_file_fails(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """transformers raises on config.json, generation_config.json or the processor.

    For the processor it is a warning, since a folder may hold only some of its files.
    """
    for loader in loaders.with_transformers:
        for part in loader.model_parts:
            if part.outcome == "failed" and not snapshot.file(part.name, BrokenFile):
                is_processor = part.name == PROCESSOR
                file = next(name for name in (part.name, *names.PROCESSOR_CONFIGS) if name in snapshot.files)
                who = loader.label if loader.runtime.is_real else "transformers"
                cause = find_cause(loaders, loader, part.name, part.cause) or Cause(file)
                yield Finding(
                    cause.file,
                    cause.message(f"{who} cannot load {part.name}", part.cause),
                    fixes=cause.fixes,
                    key=(loader.key, part.name),
                    severity="warning" if is_processor else None,
                )


@loader_rule("error", "The processor loads another id")
def processor_loads_other_id(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The loaded processor marks images, video or audio with another id than config.json, so a forward pass raises."""
    config = snapshot.model_config
    ids = {role_of(path[-1]): value for path, value in reversed(config.token_ids().items())} if config else {}
    explained = {role_of(path[-1]) for _, path, _ in wrong_ids(snapshot)} | set(missing_processor_tokens(snapshot))
    for loader in loaders.with_transformers:
        for key, loaded in (item for part in loader.model_parts for item in part.token_ids.items()):
            role, written = role_of(key), ids.get(role_of(key))
            if type(written) is not int or role in explained or fills_media(snapshot, written):
                continue
            if written not in (loaded, snapshot.id_of(snapshot.roles.get(role, ""))):
                message = f"The processor's {role} is id {loaded} in {loader.label}, but {written} in config.json."
                yield Finding(names.MODEL_CONFIG, message, key=(loader.key, role))


@loader_rule("note", "Some checks did not run", reads="both")
def check_not_run(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """There may be more problems than are listed. The message says what was missing, such as a vocabulary."""
    if runtime := snapshot.own_runtime:
        if loaders.server is None:
            message = f"Only the header was read. To have it loaded and its tokens tried, name your own {runtime}."
            yield Finding(snapshot.token_file, message, key="server")
    elif snapshot.vocabulary is None:
        yield Finding(
            names.CONFIG,
            "There is no vocabulary, so no loader was run: "
            "ids and behaviour are not checked. Attach a vocabulary to check them.",
            key="vocabulary",
        )
    elif loaders.class_lacks:
        ran = "Only tokenizer.json was checked" if loaders.as_written else "Ids and behaviour are not checked"
        yield Finding(
            names.CONFIG,
            f"{snapshot.class_name} needs {loaders.class_lacks}. {ran}.",
            key="code",
        )
    elif not any(loader.has_backend for loader in loaders.real):
        why = (
            f"{snapshot.class_name} is written in Python and has no pipeline to probe"
            if loaders.real
            else "Nothing could load it"
        )
        yield Finding(names.CONFIG, f"{why}, so its tokens' behaviour is not fully checked.", key="behaviour")


@loader_rule("error", "A token loads with another id")
def loads_with_other_id(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """A loader gives a token another id than the table shows, or loses it."""
    for loader in loaders.real:
        if wrong := wrongly_loaded(snapshot, loader):
            name, loaded = next(iter(wrong.items()))
            yield Finding(
                snapshot.token_file,
                f"{quote(name)} is written {snapshot.id_of(name)} but "
                + (f"is missing in {loader.label}" if loaded is None else f"loads as {loaded} in {loader.label}")
                + (f". That also affects {quote_some(list(wrong)[1:])}." if len(wrong) > 1 else "."),
                list(wrong),
                [_WRITE_IDS] if snapshot.computes_ids else [],
                loader.key,
            )


@loader_rule("warning", "A token loads with other flags", blocks=True)
def loads_with_other_flags(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """A loader gives a token other flags than the table shows."""
    tokens = snapshot.table.by_content
    for loader in loaders.real:
        assert loader.report
        differing = [
            (tokens[name], group.flag_values)
            for group in loader.report.groups
            for name in group.ids
            if name in tokens and group.flag_values != tokens[name].flag_values
        ]
        differing.sort(key=lambda pair: pair[0].id)
        for place, flag in enumerate(FLAGS):
            if wrong := [token for token, loaded in differing if loaded[place] != getattr(token, flag)]:
                contents = [token.content for token in wrong]
                message = (
                    f"{quote_some(contents)} loads with {flag} "
                    f"{str(not getattr(wrong[0], flag)).lower()} in {loader.label}, unlike the table."
                )
                yield Finding(snapshot.token_file, message, contents, key=(loader.key, flag))


@loader_rule("warning", "A role loads with another token", blocks=True)
def loads_with_other_role(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """A loader gives a role to another token than the editor shows."""
    for loader in loaders.real:
        loaded = loader.report.roles if loader.report else None
        for role in dict.fromkeys([*STANDARD_ROLES, *snapshot.roles]) if loaded is not None else ():
            assert loaded is not None
            shown, real = snapshot.roles.get(role), loaded.get(role)
            if shown != real and (role in STANDARD_ROLES or real is not None):
                said = [quote(name) if name else "unset" for name in (shown, real)]
                message = f"The {role_label(role)} role is {said[0]} here, but {said[1]} in {loader.label}."
                yield Finding(names.CONFIG, message, key=(loader.key, role), setting=role)


@loader_rule("warning", "A loader adds its own tokens", blocks=True)
def loader_adds_token(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """A loader makes up tokens that no file has, from its class's defaults."""
    named = {*snapshot.roles.values(), *snapshot.listed}
    for loader in loaders.real:
        ids = loader.added_ids
        strangers = ids.keys() - snapshot.table.by_content.keys() - named
        if contents := sorted((name for name in strangers if snapshot.id_of(name) is None), key=ids.__getitem__):
            first = ids[contents[0]]
            message = f"No file has {quote_some(contents)} as a token, yet it is id {first} in {loader.label}."
            yield Finding(names.CONFIG, message, contents, key=loader.key)


def _others(loaders: Loaders) -> list[Loader]:
    return (
        [loader for loader in loaders.real if loader is not loaders.as_written]
        if loaders.as_written and loaders.as_written.report
        else []
    )


def _frame(loader: Loader) -> list[int | None]:
    """The ids that special-token handling adds, with None where the text goes."""
    (bare,), (framed,) = loader.ids(["a"]), loader.ids(["a"], special=True)
    start = next((i for i in range(len(framed) + 1) if framed[i : i + len(bare)] == bare), 0)
    return [*framed[:start], None, *framed[start + len(bare) :]]


def _frame_fixes(snapshot: Snapshot) -> list[Fix]:
    if not snapshot.family.frames_with_language:
        return generic_class_fixes(snapshot)
    # Setting the language that it has already rewrites the post-processor.
    fix = setting_fix(
        "Make tokenizer.json frame a text as the class does", False, SOURCE, snapshot.settings.get(SOURCE, ABSENT)
    )
    return [each for each in applicable(snapshot, fix) if each.operation.apply(snapshot).snapshot is not snapshot]


@loader_rule("warning", "The class adds other special tokens", blocks=True)
def class_changes_special_tokens(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The class puts other tokens around a text than tokenizer.json's post-processor does."""
    for loader in _others(loaders):
        assert loaders.as_written
        if (written := _frame(loaders.as_written)) != (real := _frame(loader)):
            shown = [
                " ".join("text" if i is None else snapshot.name_of(i) or str(i) for i in ids) for ids in (written, real)
            ]
            message = (
                f"tokenizer.json encodes “{shown[0]}”, "
                f"but {snapshot.class_name} in {loader.label} encodes “{shown[1]}”."
            )
            yield Finding(
                names.CONFIG,
                message,
                (),
                _frame_fixes(snapshot),
                loader.key,
                setting="tokenizer_class",
            )


@loader_rule("warning", "The class splits text differently", blocks=True)
def class_changes_tokenization(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The class rebuilds the pipeline, and splits text otherwise than tokenizer.json says."""
    for loader in _others(loaders):
        assert loaders.as_written and snapshot.tokenizer
        if differing := first_parting(probe_texts(snapshot.tokenizer.value), loaders.as_written, loader):
            text, written, real = differing
            yield Finding(
                names.CONFIG,
                f"Training and serving may get different ids, because {snapshot.class_name} sets up a pipeline of "
                f"its own. In {quote_text(text)}, tokenizer.json has {written}, but it is {real} in {loader.label}.",
                fixes=generic_class_fixes(snapshot),
                key=loader.key,
                setting="tokenizer_class",
            )
