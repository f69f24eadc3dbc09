"""What the window remembers between runs."""

from contextlib import suppress
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from ...encoding.context import Serving
from ...features.serving.llama_loader import serving_by
from ...features.serving.targets import TITLES
from ...storage import backups
from ...storage.renaming import move
from ..widgets.theme import Scheme

_RECENT = 10
_KEPT_CHARACTERS = 100_000


class Preferences(BaseModel):
    # Keys of a later version are kept.
    model_config = ConfigDict(extra="allow")

    version: int = 1
    recent: list[str] = []
    python: str | None = None
    targets: list[str] = []
    llama_cpp: str | None = None
    theme: Scheme = "system"
    group_ranges: bool = False
    layout: dict[str, str] = {}
    folded: dict[str, bool] = {}
    # The rules whose problems are hidden, by the folder's address.
    ignored: dict[str, list[str]] = {}
    # What the user last typed in the preview and in the chat workbench.
    preview_text: str | None = None
    conversation: str | None = None

    @classmethod
    def load(cls) -> Self:
        try:
            return cls.model_validate_json((backups.home() / "preferences.json").read_bytes())
        except (OSError, ValidationError):
            return cls()

    @property
    def serving(self) -> Serving:
        """A target that a later version stored is left out."""
        return serving_by(filter(self.targets.__contains__, TITLES), self.llama_cpp)

    def save(self) -> None:
        with suppress(OSError, ValueError):  # Preferences are not worth interrupting the user for.
            partial = backups.private_home() / "preferences.partial"
            partial.write_text(self.model_dump_json(indent=2), encoding="utf-8")
            move(partial, partial.with_suffix(".json"))

    def keep_text(self, name: Literal["preview_text", "conversation"], text: str | None) -> None:
        setattr(self, name, text if text and len(text) <= _KEPT_CHARACTERS else None)

    def remember(self, address: str) -> None:
        self.recent = [address, *(other for other in self.recent if other != address)][:_RECENT]
        self.save()
