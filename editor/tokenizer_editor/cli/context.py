"""The runtimes that a command's options name."""

from argparse import Namespace

from ..core.progress import Progress
from ..encoding.context import Context
from ..encoding.pool import Pool
from ..features.serving.llama_loader import serving_by


def context_of(arguments: Namespace, pool: Pool, progress: Progress) -> Context:
    serving = serving_by(arguments.targets or (), arguments.llama_cpp)
    return Context(pool, arguments.python, progress, serving=serving, allowed=frozenset(arguments.allow or ()))
