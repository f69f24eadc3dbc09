"""Whether a model generates text, what ends it, and what frames every text."""

from ..formats import names
from ..schema.changes import Side
from .snapshot import Snapshot

FRAME_SETTINGS: dict[str, tuple[Side, str]] = {
    "add_bos_token": ("start", "bos_token"),
    "add_eos_token": ("end", "eos_token"),
}


def stop_tokens(snapshot: Snapshot) -> list[str]:
    """The names of those stop ids that have one."""
    return [name for each in snapshot.stops.ids if (name := snapshot.name_of(each))]


def stop_obstacle(snapshot: Snapshot) -> str | None:
    """Why stop ids mean nothing for this folder."""
    if snapshot.model_config and snapshot.model_config.generates_codes:
        return "This model generates audio codes, so no token can stop it."
    model = snapshot.architecture
    if (model.never_generates or model.is_ctc) and names.GENERATION_CONFIG not in snapshot.files:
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
