"""The runtimes that a command's options name."""

from argparse import Namespace

from ..core.progress import Progress
from ..encoding.context import Context
from ..encoding.pool import Pool
from ..features.serving.targets import Serving, targets_named


def context_of(arguments: Namespace, pool: Pool, progress: Progress) -> Context:
    serving = Serving(targets_named(arguments.targets or ()), arguments.llama_cpp)
    return Context(pool, arguments.python, progress, serving=serving, allowed=frozenset(arguments.allow or ()))
