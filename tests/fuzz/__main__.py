"""Coverage-guided fuzzing, with atheris installed: python -m tests.fuzz TARGET [CORPUS_DIR] -max_total_time=60"""

import sys

import atheris

with atheris.instrument_imports(include=["tokenizer_editor"]):
    from tests.fuzz.targets import BINARY_TARGETS, TARGETS

name = sys.argv.pop(1)
atheris.Setup(sys.argv, BINARY_TARGETS.get(name) or (lambda data: TARGETS[name](data.decode(errors="ignore"))))
atheris.Fuzz()
