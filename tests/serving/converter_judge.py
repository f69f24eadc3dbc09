"""Runs llama.cpp's converter once for each line of arguments. It imports only once, and forks for each run."""

import gc
import importlib
import json
import os
import runpy
import sys
from pathlib import Path

import torch  # noqa: F401
from transformers import AutoConfig, AutoTokenizer, LlamaConfig, PreTrainedTokenizerFast  # noqa: F401

script = sys.argv[1]
sys.path[:0] = [str(Path(script).parent), str(Path(script).with_name("gguf-py"))]
for module in ("gguf", "conversion", "conversion.llama"):
    importlib.import_module(module)
gc.freeze()
for line in sys.stdin:
    log, *arguments = json.loads(line)
    if (child := os.fork()) == 0:
        for descriptor in (1, 2):
            os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
        sys.argv = [script, *arguments]
        try:
            runpy.run_path(script, run_name="__main__")
        except BaseException as error:
            print(repr(error), flush=True)
            os._exit(1)
        os._exit(0)
    print(os.waitpid(child, 0)[1], flush=True)
