"""sentence_bert_config.json, whose settings sentence-transformers prefers to the tokenizer's own."""

from typing import Any

from ..schema.changes import Change, SetSetting
from ..schema.settings import is_unlimited
from ..values import ABSENT, Json
from .json_values import rewritten
from .referring import ReferringFile
from .token_keys import Path

_PASSED_ON = ("processor_kwargs", "tokenizer_args")


class SentenceConfigFile(ReferringFile):
    def _overrides(self, key: str) -> dict[Path, Any]:
        """The values that take the place of one of the tokenizer's settings, the winner first."""
        groups = ((name, self.value.get(name)) for name in _PASSED_ON)
        found: dict[Path, Any] = {
            (name, key): group[key] for name, group in groups if isinstance(group, dict) and key in group
        }
        if key == "model_max_length" and self.value.get("max_seq_length") is not None:
            found["max_seq_length",] = self.value["max_seq_length"]
        return found

    @property
    def length_limit(self) -> int | None:
        return next((value for value in self._overrides("model_max_length").values() if type(value) is int), None)

    def _changed(self, change: Change) -> Json:
        if not isinstance(change, SetSetting):
            return super()._changed(change)
        key, value = change.key, change.value
        is_cleared = value is ABSENT or value is None or (key == "model_max_length" and is_unlimited(value))
        edits = {path: (ABSENT if path[1:] else None) if is_cleared else value for path in self._overrides(key)}
        # It lower-cases the text before the tokenizer sees it.
        if key == "do_lower_case" and value is False and self.value.get(key) is True:
            edits[key,] = False
        changed: Json = rewritten(self.value, edits)
        return changed
