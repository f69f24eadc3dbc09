"""Where the parts of a model lie, told from the names of its files. A part is a tokenizer and what reads its ids.

A plain folder has one part. A diffusers pipeline keeps each tokenizer and its text encoder in two subfolders, and
sentence-transformers keeps a tokenizer in each module that takes text.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from . import names

ROOT_PART = "root"
_OF_THE_MODEL = (names.MODEL_CONFIG, names.GENERATION_CONFIG, names.ADAPTER_CONFIG)
# Such as 1_Pooling or, in a Router, query_0_Transformer.
_MODULE = re.compile(rf"(?:(?P<route>.+)_)?(?P<own>{names.MODULE})")
# What a pipeline calls a model that is not named after its tokenizer.
_ENCODERS = ("text_encoder", "vision_language_encoder", "prompt_enhancer", "mllm", "model", "bert")


@dataclass(frozen=True)
class Place:
    """Where one part's files are. `name` is empty for a plain folder, and a folder is empty for the top one.

    `model` is None if no model is this tokenizer's own. `outside` has the paths of files that lie in neither folder,
    by their standard names. Parts that are `tied` must keep the same ids, since one model reads or scores them all.
    """

    name: str = ""
    tokenizer: str = ""
    model: str | None = ""
    outside: Mapping[str, str] = field(default_factory=dict)
    tied: bool = False

    @property
    def is_of_diffusers(self) -> bool:
        """Only there does a tokenizer lie apart from its model."""
        return self.tokenizer != self.model

    def path_of(self, name: str) -> str:
        """In the whole folder, of a file of the tokenizer or of the model."""
        is_of_model = self.model is not None and (name in _OF_THE_MODEL or not names.is_member(name))
        return self.outside.get(name) or inside(self.model or "" if is_of_model else self.tokenizer, name)

    def members(self, paths: Collection[str]) -> dict[str, str]:
        """The path of each of its files among these, by standard name."""
        own = [*names.members_among(below(self.tokenizer, paths)), *_OF_THE_MODEL * bool(self.model), *self.outside]
        return {name: self.path_of(name) for name in sorted(own) if self.path_of(name) in paths}


PLAIN = Place()


def inside(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def below(folder: str, paths: Iterable[str]) -> list[str]:
    """Those inside a folder, relative to it."""
    prefix = inside(folder, "")
    return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]


def may_have_parts(paths: Collection[str]) -> bool:
    return names.PIPELINE_INDEX in paths or names.SENTENCE_MODULES in paths


def is_module(folder: str) -> bool:
    return all(map(_MODULE.fullmatch, folder.split("/")))


def places_among(paths: Collection[str]) -> list[Place]:
    """At least one. The first has a model, if any has."""
    split = (path.rpartition("/") for path in (paths if may_have_parts(paths) else ()))
    folders = sorted({folder for folder, _, file in split if file in names.SIGNS_OF_OWN_TOKENIZER})
    if names.PIPELINE_INDEX in paths and "" not in folders:
        return _in_pipeline(
            [folder for folder in folders if re.fullmatch(r"\w*(tokenizer|processor)\w*", folder)], paths
        )
    modules = [folder for folder in folders if is_module(folder)]
    return _in_modules([""] * ("" in folders) + modules, paths) if modules else [PLAIN]


def members_of(paths: Collection[str]) -> list[str]:
    """Those of a folder's files that its snapshot holds."""
    paths = set(paths)
    return sorted({path for place in places_among(paths) for path in place.members(paths).values()})


def _in_pipeline(tokenizers: list[str], paths: Collection[str]) -> list[Place]:
    models: dict[str, str] = {}

    def pair(tokenizer: str, candidates: Iterable[str]) -> None:
        free = (each for each in candidates if each not in models.values() and f"{each}/{names.MODEL_CONFIG}" in paths)
        if tokenizer not in models and (model := next(free, None)):
            models[tokenizer] = model

    tokenizers = sorted(tokenizers, key=lambda name: "processor" in name)
    for name in tokenizers:
        stem = re.sub("_(tokenizer|processor)$", "", name)
        others = (f"{stem}{ending}" for ending in ("", "_decoder", "_encoder", "_generator", "_model"))
        pair(name, [name.replace("tokenizer", "text_encoder"), *others] if "tokenizer" in name else ())
    for name in tokenizers:
        # A lone tokenizer with no encoder is read by the denoiser itself.
        pair(name, () if name[-1].isdecimal() else [*_ENCODERS, *["transformer"] * (len(tokenizers) == 1)])
    # A processor with no model of its own holds a second copy of the text encoder's tokenizer.
    is_tied = any("processor" in name and name not in models for name in tokenizers)
    index = {names.PIPELINE_INDEX: names.PIPELINE_INDEX}
    in_order = sorted(tokenizers, key=lambda name: name not in models)
    return [Place(n, n, models.get(n), {} if i else index, is_tied) for i, n in enumerate(in_order)] or [PLAIN]


def _in_modules(tokenizers: list[str], paths: Collection[str]) -> list[Place]:
    """A module with no tokenizer goes with the one in its branch of a Router, or else with the first."""

    def branch(folder: str) -> tuple[str, str | None]:
        parent, _, name = folder.rpartition("/")
        return parent, match["route"] if (match := _MODULE.fullmatch(name)) else None

    outside: dict[str, dict[str, str]] = {folder: {} for folder in tokenizers}
    outside[tokenizers[0]] = {name: name for name in (names.SENTENCE_MODULES, names.SENTENCE_PROMPTS)}
    for path in sorted(paths):
        folder, _, file = path.rpartition("/")
        if file == names.MODEL_CONFIG and folder not in outside and is_module(folder):
            owner = next((each for each in tokenizers if branch(each) == branch(folder)), tokenizers[0])
            match = _MODULE.fullmatch(folder.rpartition("/")[2])
            assert match
            name = f"{match['own']}/{file}"
            while name in outside[owner]:  # Branches that share a tokenizer may have modules of one name.
                name = f"0{name}"
            outside[owner][name] = path
    # A sparse embedding has a dimension for each id.
    is_tied = any(re.search("Splade|SparseStatic", path) for path in paths)
    return [
        Place(folder.rpartition("/")[2] or ROOT_PART, folder, folder, outside[folder], is_tied) for folder in tokenizers
    ]
