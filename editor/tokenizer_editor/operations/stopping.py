"""Changing the ids at which generation stops."""

from typing import Annotated, Any

from ..core.errors import RefusedError
from ..core.formats import names
from ..core.formats.model_config import STOP_KEY, ModelConfigFile
from ..core.formats.referring import ids_in
from ..core.notes import add_note
from ..core.phrases import quote, quote_some
from ..core.schema.changes import ChangeStops
from ..core.snapshot.generation import stop_obstacle
from ..core.snapshot.snapshot import Snapshot
from ..core.snapshot.stops import generation_defaults
from .base import TokensOperation
from .fields import Option
from .uses import require_known


class StopAt(TokensOperation):
    """Make generation stop at these tokens too.

    The ids are `eos_token_id` in generation_config.json, which is made if need be. The eos role stays as it is.
    In a GGUF they are the eot and eom ids.
    """

    op = "stop"

    unset: Annotated[bool, Option("take them off the stop ids instead")] = False

    @property
    def title(self) -> str:
        return f"{'Do not stop' if self.unset else 'Stop'} generating at {self.subject}"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        ids, written = [require_known(snapshot, name) for name in self.tokens], snapshot.stops.ids
        if obstacle := stop_obstacle(snapshot):
            raise RefusedError(obstacle)
        if not snapshot.can("configs"):
            return snapshot.apply(ChangeStops(ids, self.unset))
        # Where generate() has no stop id, the first that is written must not displace the one that servers assume.
        old = written or ids_in(generation_defaults(snapshot.model_config).get(STOP_KEY)) or snapshot.eos_ids
        new = [each for each in old if each not in ids] if self.unset else list(dict.fromkeys([*old, *ids]))
        result = _without_in_model_config(snapshot, ids) if self.unset else snapshot
        # A folder with no config yet gets one, which says what was only assumed.
        if new == (old if self.unset else written) and (self.unset or snapshot.files_of(ModelConfigFile)):
            return result
        if not new:
            raise RefusedError(
                f"Without {quote_some(self.tokens)} generation would never stop. Add another stop token first."
            )
        if len(new) > max(1, len(old)) and snapshot.family.takes_one_stop_id:
            raise RefusedError("This model's generate() takes one stop id, and raises on a list when it reads times.")
        config = _generation_config(snapshot)
        result = result.with_files(config.with_key([STOP_KEY], _spelt_like(config.value.get(STOP_KEY), new)))
        shown = ", ".join(
            f"{quote(name)} ({each})" if (name := snapshot.name_of(each)) else str(each) for each in new[:20]
        )
        add_note(f"Generation stops at {shown}{' and more' * (len(new) > 20)}.")
        return result


def _spelt_like(written: Any, ids: list[int]) -> Any:
    """One id is a number, as it is in most files, unless the file had a list of one."""
    return ids[0] if len(ids) == 1 and not (isinstance(written, list) and len(written) == 1) else ids


def _generation_config(snapshot: Snapshot) -> ModelConfigFile:
    config = snapshot.file(names.GENERATION_CONFIG, ModelConfigFile)
    if config is None and names.GENERATION_CONFIG in snapshot.files:
        raise RefusedError(f"The stop ids are in {names.GENERATION_CONFIG}, which cannot be read.")
    return config or ModelConfigFile.create(names.GENERATION_CONFIG, generation_defaults(snapshot.model_config))


def _without_in_model_config(snapshot: Snapshot, ids: list[int]) -> Snapshot:
    """Servers stop at config.json's ids as well."""
    for path, written in snapshot.model_config.token_ids().items() if snapshot.model_config else ():
        if path[-1] == STOP_KEY and (kept := [each for each in ids_in(written) if each not in ids]) != ids_in(written):
            if kept:
                snapshot = snapshot.with_key(names.MODEL_CONFIG, path, _spelt_like(written, kept))
            else:
                add_note(f"config.json keeps {written} as its eos id, and some servers stop there too.")
    return snapshot
