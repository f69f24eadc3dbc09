"""Coverage-guided fuzzing, with atheris installed: python -m tests.fuzz TARGET [CORPUS_DIR] -max_total_time=60"""

import sys

import atheris

with atheris.instrument_imports(include=["tokenizer_editor"]):
    from tests.fuzz.targets import TARGETS

target = TARGETS[sys.argv.pop(1)]
atheris.Setup(sys.argv, lambda data: target(data.decode(errors="ignore")))
atheris.Fuzz()
