"""Which old token each token of another tokenizer takes its row from."""

from typing import NamedTuple, Self

from ...core.schema.id_map import IdMap
from ...core.snapshot.generation import generates_text, served_stop_ids
from ...core.snapshot.loaded_ids import all_ids
from ...core.snapshot.snapshot import Snapshot
from ...core.snapshot.spelling import Spelling, texts_of

# The roles that open and close a text, each with the one that does so in the other kind of model.
_COUNTERPARTS = {"eos_token": "sep_token", "sep_token": "eos_token", "bos_token": "cls_token", "cls_token": "bos_token"}


class Matching(NamedTuple):
    """Each has new ids with their old ones. Of several new ids for one old, the first takes that token's place."""

    by_text: dict[int, int]
    by_role: dict[int, int]

    @classmethod
    def of(cls, old: Snapshot, new: Snapshot) -> Self:
        by_text = _by_text(old, new)
        return cls(by_text, _by_role(old, new, by_text))

    @property
    def sources(self) -> dict[int, int]:
        return self.by_text | self.by_role

    @property
    def heirs(self) -> dict[int, int]:
        """Each old id that lives on, with its new one."""
        return {was: now for now, was in reversed(self.sources.items())}

    def id_map(self, old: Snapshot, new: Snapshot) -> IdMap:
        heirs = self.heirs
        return IdMap(
            {was: now for was, now in heirs.items() if was != now},
            frozenset(all_ids(old).values()).difference(heirs),
            frozenset(all_ids(new).values()).difference(heirs.values()),
            copied={now: was for now, was in self.sources.items() if heirs[was] != now},
        )


def _by_text(old: Snapshot, new: Snapshot) -> dict[int, int]:
    """Those that also have the same name come first, and those that text hardly reaches last."""
    was, now, old_ids = Spelling.of(old), Spelling.of(new), all_ids(old)
    old_texts = {name: texts_of(old, was, name) for name in old_ids}
    # Where several have one text, the later wins.
    ranked = sorted(old_ids, key=lambda name: (name in old.table.by_content, not was.is_makeshift(name)))
    ids = {text: old_ids[name] for name in ranked for text in old_texts[name][1:]}
    ids |= {old_texts[name][0]: old_ids[name] for name in ranked}
    named, others, makeshifts = dict[int, int](), dict[int, int](), dict[int, int]()
    for name, index in all_ids(new).items():
        texts = texts_of(new, now, name)
        # One side may have a token only as an entry. But a byte's letter, such as é, is not that token.
        is_alike = was == now and (name.isascii() or not was.is_byte_level)
        if name in old_ids and (is_alike or old_texts[name] == texts):
            named[index] = old_ids[name]
        elif known := [ids[text] for text in texts if text in ids]:
            (makeshifts if now.is_makeshift(name) else others)[index] = known[0]
    return named | others | makeshifts


def _by_role(old: Snapshot, new: Snapshot, matched: dict[int, int]) -> dict[int, int]:
    """A copy of a stop token's row is generated as often as that token, so padding and the like get none."""
    stops = served_stop_ids(old) if generates_text(old) else []
    found: dict[int, int] = {}
    for role in dict.fromkeys([*_COUNTERPARTS, *new.roles]):
        index = new.id_of(new.roles.get(role, ""))
        was = old.ids_of(old.roles.get(each, "") for each in (role, _COUNTERPARTS.get(role, role)))
        was = was or stops * (role == "eos_token")
        if index is not None and index not in matched and was and (role in _COUNTERPARTS or was[0] not in stops):
            found.setdefault(index, was[0])
    return found
