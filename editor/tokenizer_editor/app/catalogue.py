"""Every operation that a recipe can hold."""

from ..features.corpus.extending import Extend
from ..features.corpus.trimming import Trim
from ..features.serving import operations as serving
from ..features.weights import operations as weights
from ..operations.adding import AddTokens
from ..operations.attaching import AttachVocabulary
from ..operations.base import Operation
from ..operations.chat_templates import ChangeTemplate
from ..operations.compound import NoEdit
from ..operations.entries import AddEntries
from ..operations.flags import ChangeFlags, ListTokens
from ..operations.ranges import AddRange, EditRange
from ..operations.removing import RemoveTokens
from ..operations.renaming import RenameTokens, ReplaceInNames
from ..operations.repairs import agreement, ids, portability, references, vocabulary
from ..operations.repairs.base import Repair
from ..operations.roles import AssignRole
from ..operations.settings import ChangeSetting
from ..operations.starters import UseStarter
from ..operations.stopping import StopAt
from ..operations.trimming import KeepEntries, RemoveEntries
from ..operations.words import AddWords
from .fixing import FixProblems

# Each is also a command, in the order that --help lists them.
COMMANDS: tuple[type[Operation], ...] = (
    AddTokens,
    AddRange,
    EditRange,
    RenameTokens,
    ReplaceInNames,
    RemoveTokens,
    ChangeFlags,
    ListTokens,
    AssignRole,
    StopAt,
    ChangeSetting,
    ChangeTemplate,
    UseStarter,
    Extend,
    Trim,
    AddWords,
    RemoveEntries,
    FixProblems,
    AttachVocabulary,
    NoEdit,
)
REPAIRS: tuple[type[Operation], ...] = tuple(
    value
    for module in (portability, agreement, ids, vocabulary, references, weights, serving)
    for value in vars(module).values()
    if isinstance(value, type) and issubclass(value, Repair) and value.__module__ == module.__name__
    if "op" in vars(value)
)
# What extend, trim and add-words are recorded as.
LEARNT: tuple[type[Operation], ...] = (AddEntries, KeepEntries)
OPERATIONS = {kind.op: kind for kind in (*COMMANDS, *LEARNT, *REPAIRS)}
