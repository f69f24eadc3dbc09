"""Importing this declares every operation: all under `operations`, and those of the features."""

import pkgutil
from importlib import import_module

from .. import operations
from ..features.corpus import extending, retraining, trimming
from ..features.serving import operations as serving
from ..features.transplant import adopting, merging
from ..features.weights import operations as weights
from . import fixing

MODULES = (
    *(import_module(each.name) for each in pkgutil.walk_packages(operations.__path__, f"{operations.__name__}.")),
    *(extending, retraining, trimming, serving, adopting, merging, weights, fixing),
)
