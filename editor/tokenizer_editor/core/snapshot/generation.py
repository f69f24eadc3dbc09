"""Whether a model generates text, what ends it, and what frames every text."""

from ..formats import names
from ..formats.base import File
from ..schema.changes import Side
from .snapshot import Snapshot

FRAME_SETTINGS: dict[str, tuple[Side, str]] = {
    "add_bos_token": ("start", "bos_token"),
    "add_eos_token": ("end", "eos_token"),
}


def stop_tokens(snapshot: Snapshot) -> list[str]:
    """The names of those stop ids that have one."""
    return [name for each in snapshot.stops.ids if (name := snapshot.name_of(each))]


def _sentence_modules(snapshot: Snapshot) -> bytes:
    """The list that makes a folder a sentence-transformers model, which names each module's class."""
    file = snapshot.file(names.SENTENCE_MODULES, File)
    return file.data if file else b""


def is_static(snapshot: Snapshot) -> bool:
    """A table of embeddings, as in model2vec. It reads tokenizer.json alone, and asks for no special tokens."""
    is_bare = names.SENTENCE_PROMPTS in snapshot.files and not (snapshot.config or snapshot.model_config)
    return is_bare or snapshot.architecture.is_static or b'StaticEmbedding"' in _sentence_modules(snapshot)


def generates_text(snapshot: Snapshot) -> bool:
    """False where the model, its library or, with no model here, the tokenizer's class shows that it does not."""
    model, config = snapshot.architecture, snapshot.model_config
    if model.never_generates or model.is_ctc or (config and config.generates_codes):
        return False
    by_class = snapshot.family.serves_encoder and model.model_type is None
    return not (by_class or is_static(snapshot) or _sentence_modules(snapshot))


def stop_obstacle(snapshot: Snapshot) -> str | None:
    """Why stop ids mean nothing for this folder."""
    if snapshot.model_config and snapshot.model_config.generates_codes:
        return "This model generates audio codes, so no token can stop it."
    if not generates_text(snapshot) and names.GENERATION_CONFIG not in snapshot.files:
        return "This model does not generate text, so it has no stop ids."
    return None


def served_stop_ids(snapshot: Snapshot) -> list[int]:
    """A server stops at the eos token too, where generate() goes by the stop ids alone."""
    return list(dict.fromkeys([*snapshot.eos_ids, *snapshot.stops.ids]))


def framed_by(snapshot: Snapshot, side: Side) -> list[str]:
    """The tokens that the post-processor adds at one side of a sequence."""
    return [name for name, _ in snapshot.tokenizer.frame[side]] if snapshot.tokenizer else []


def adds_token(snapshot: Snapshot, setting: str) -> bool:
    """Whether encodings really start with bos, or end with eos."""
    return snapshot.roles.get(FRAME_SETTINGS[setting][1]) in framing_tokens(snapshot, setting)


def framing_tokens(snapshot: Snapshot, setting: str) -> list[str]:
    """Those that start every text, for add_bos_token, or that end it."""
    side, role = FRAME_SETTINGS[setting]
    if snapshot.tokenizer:
        return framed_by(snapshot, side)
    if snapshot.family.always_frames:
        role = snapshot.family.framing_roles(side)[0]
    elif not (flag_says(snapshot, setting) or (setting == "add_eos_token" and snapshot.family.always_ends)):
        return []
    return [snapshot.roles[role]] if role in snapshot.roles else []


def flag_says(snapshot: Snapshot, setting: str) -> bool:
    return bool(snapshot.settings.get(setting, setting in snapshot.family_in_4.framing_flags_on))
