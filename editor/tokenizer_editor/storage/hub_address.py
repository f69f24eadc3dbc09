"""Where on the Hub a tokenizer is, from an hf:// address or the address of a page."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from urllib.parse import quote

from ..core.errors import UnreadableError

SCHEME = "hf://"
_PAGE = re.compile(r"https?://|(?:www\.)?(?:huggingface|hf)\.co/", re.IGNORECASE)
# huggingface_hub's grammar lacks these two forms: a name with no owner, and a slash before the @.
_OWNERLESS = re.compile(
    r"hf://(?=\w[\w.-]*/?(?:@|$))|(?:https://)?(?:huggingface|hf)\.co/(?=\w[\w.-]*(?:/?$|/(?:tree|blob|resolve)/))"
)
_NO_OWNER = "_"
_SLASH_BEFORE_REVISION = re.compile(r"(hf://[^/@]+/[^/@]+)/@")


def is_hub_address(text: str) -> bool:
    return text.startswith(SCHEME) or (_PAGE.match(text) is not None and not Path(text).exists())


@dataclass(frozen=True)
class HubAddress:
    """`path` is a folder or a file in the repository."""

    repository: str
    kind: str = "model"
    revision: str | None = None
    path: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        from huggingface_hub import parse_hf_uri

        spelt = re.sub(r"^(https?://)?www\.", r"\1", text.strip())
        if match := _OWNERLESS.match(spelt):
            spelt = f"{match[0]}{_NO_OWNER}/{spelt[match.end() :]}"
        try:
            uri = parse_hf_uri(_SLASH_BEFORE_REVISION.sub(r"\1@", spelt))
        except ValueError:
            forms = "hf://OWNER/NAME, hf://OWNER/NAME@REVISION/SUBFOLDER, or the address of its page on the Hub"
            raise UnreadableError(text, f"write a Hub name as {forms}.") from None
        if uri.type == "bucket":
            raise UnreadableError(text, "a bucket has no revisions to open. Download its files first.")
        return cls(uri.id.removeprefix(f"{_NO_OWNER}/"), uri.type, uri.revision, uri.path_in_repo.strip("/"))

    def with_longer_revision(self) -> Self | None:
        """A branch's name may hold slashes, and then looks as if a subfolder followed it."""
        if not (self.revision and self.path):
            return None
        step, _, rest = self.path.partition("/")
        return replace(self, revision=f"{self.revision}/{step}", path=rest)

    @property
    def name(self) -> str:
        kind = "" if self.kind == "model" else f"{self.kind}s/"
        # With no owner and no revision, a subfolder would read as the name.
        at = self.revision or ("main" if self.path and "/" not in self.repository else "")
        revision = f"@{quote(at, safe='')}" if at else ""
        return f"{kind}{self.repository}{revision}{'/' if self.path else ''}{self.path}"

    def __str__(self) -> str:
        return SCHEME + self.name
