"""The processor that AutoProcessor builds for a folder, and the tokens that it asks for."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..formats import names
from ..formats.base import JsonFile
from ..schema.references import Reference, TokenQuery
from .families.classes import facts_of
from .snapshot import Snapshot


def has_processor(snapshot: Snapshot) -> bool:
    return any(name in snapshot.files for name in names.PROCESSOR_CONFIGS)


def loads_second_model(snapshot: Snapshot) -> bool:
    """An audio tokenizer is a model of its own, which the processor fetches by name."""
    return names.AUDIO_TOKENIZER_CONFIG in snapshot.files or bool(_settings(snapshot).get("audio_tokenizer"))


def has_own_code(snapshot: Snapshot) -> bool:
    files = (snapshot.file(name, JsonFile) for name in names.PROCESSOR_CONFIGS)
    return any(file and file.value.get("auto_map") for file in files)


def processor_class(snapshot: Snapshot) -> tuple[str, str] | None:
    """Its name, and the file that tells it."""
    for name in (*names.PROCESSOR_CONFIGS, names.CONFIG, names.MODEL_CONFIG):
        if (file := snapshot.file(name, JsonFile)) and isinstance(named := file.value.get("processor_class"), str):
            return named, name
    registered = facts_of("model_types", snapshot.architecture.model_type).get("processor")
    return (registered, names.MODEL_CONFIG) if registered and has_processor(snapshot) else None


def _settings(snapshot: Snapshot) -> Mapping[str, Any]:
    file = snapshot.file(names.PROCESSOR_CONFIG, JsonFile)
    return file.value if file else {}


def _facts(snapshot: Snapshot) -> Mapping[str, Any]:
    found = processor_class(snapshot)
    return facts_of("processors", found[0]) if found else {}


def processor_tokens(snapshot: Snapshot) -> dict[str, str]:
    """The name that it takes for each of its tokens, such as `image_token`."""
    facts = _facts(snapshot)
    written = {key: name for key, name in _settings(snapshot).items() if key.endswith("_token") and type(name) is str}
    from_roles = {key: snapshot.roles[key] for key in facts.get("roles", ()) if key in snapshot.roles}
    return {**facts.get("roles", {}), **facts.get("keys", {}), **written, **from_roles}


def processor_references(snapshot: Snapshot, query: TokenQuery) -> Iterator[Reference]:
    """The names that are in its code. Those in its files are those files' own references."""
    if (found := processor_class(snapshot)) is None:
        return
    (name, source), facts, used = found, _facts(snapshot), processor_tokens(snapshot)
    keys, roles = facts.get("keys", {}), facts.get("roles", {})
    for key, token in {**roles, **keys}.items():
        is_written = key in _settings(snapshot) if key in keys else key in snapshot.roles
        if token in query.names and used[key] == token and not is_written:
            phrase = f"{name}, as its default {key}"
            if key in keys and has_processor(snapshot):
                yield Reference(token, names.PROCESSOR_CONFIG, key, phrase=phrase, is_assumed=True)
            elif key in roles and key not in snapshot.roles:
                yield Reference(token, names.CONFIG, key, phrase=phrase, is_assumed=True, role=key)
    has_template = any(file.templates for file in snapshot.files.values() if file.name != names.CONFIG)
    if fixed := [*facts.get("fixed", ()), *(() if has_template else facts.get("in_template", ()))]:
        pattern = re.compile("|".join(r"\d+".join(map(re.escape, each.split("{}"))) for each in fixed))
        obstacle = f"{name} writes this name in its own code."
        for token in filter(pattern.fullmatch, query.names):
            yield Reference(token, source, "processor_class", phrase=f"the code of {name}", obstacle=obstacle)
