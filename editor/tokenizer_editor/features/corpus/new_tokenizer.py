"""Training a whole tokenizer of a class's kind: its blank one is retrained."""

from ...core.errors import RefusedError
from ...core.formats.blank import LIKE_GENERIC, blank_tokenizer, blanks, kind_of
from ...core.schema.id_map import IdMap
from ...core.snapshot.families import family_of
from ...core.snapshot.generation import FRAME_SETTINGS
from ...core.snapshot.in_effect import input_names
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...operations.base import Operation
from ...operations.compound import Reported, UseVersion
from ...operations.roles import set_framing
from ...operations.token_store import with_decoder
from ...operations.unsaved import Unsaved
from .reading import Corpus
from .retraining import CountedCorpus, Retrain, Training


def trained_kind(class_name: str) -> str | None:
    """Such as “WordPiece”. None for a class that cannot be trained from nothing."""
    return kind_of(class_name) if class_name in blanks() else None


def why_not_trained(class_name: str) -> str:
    return (
        f"{class_name} cannot be trained from nothing: it needs code or tokens of its own, or the two majors of "
        "transformers do not load it alike. Open such a model and retrain it, or take another class."
    )


def blank_of(config: Snapshot) -> Snapshot:
    """A new config, with its class's pipeline and tokens."""
    if trained_kind(config.class_name) is None:
        raise RefusedError(why_not_trained(config.class_name))
    if config.family.is_generic:
        for role, name in family_of(LIKE_GENERIC).default_roles.items():
            config = config.with_setting(role, name)
    roles = config.written_roles
    listed = config.family.generated_list(config.settings) or blanks()[config.class_name]["listed"]
    special = dict.fromkeys(filter(None, [*roles.values(), *listed]))
    blank = config.with_files(blank_tokenizer(config.class_name, special, roles.get("unk_token")))
    blank = with_decoder(blank.with_listed(listed))
    for flag in FRAME_SETTINGS.keys() & config.family.framing_flags_on:
        blank = set_framing(blank, flag, True)
    if config.family.returns_token_types:  # The two majors' defaults differ.
        blank = blank.with_setting("model_input_names", input_names(blank))
    return blank


def count_for_new(config: Snapshot, corpus: Corpus, context: Context) -> CountedCorpus:
    return CountedCorpus.of(Unsaved.alone(blank_of(config)), corpus, context)


def new_tokenizer(training: Training) -> Reported:
    """The edit that makes a whole tokenizer of a new config."""
    title, trained = "Train a tokenizer", training.step.apply(training.counted.snapshot).snapshot
    step = UseVersion(name=title, version=trained, ids=IdMap(is_new_vocabulary=True))
    return Reported(name=title, operations=[step], remarks=training.sentences, figures=training.as_dict())


class TrainNew(Retrain):
    """Of a new config."""

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        return new_tokenizer(count_for_new(unsaved.edited, self.corpus, context).train_fully(self.entries, context))
