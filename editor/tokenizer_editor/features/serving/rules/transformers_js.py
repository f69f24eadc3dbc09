"""transformers.js reads tokenizer.json and tokenizer_config.json, and no other file."""

from collections.abc import Iterator
from functools import partial

from ....checks.problem import Finding, Fix, applicable
from ....checks.rules.shared import also, flags_fix
from ....core.formats import names
from ....core.formats.template_files import KEY, TemplateFile, is_copy
from ....core.phrases import quote, quote_text
from ....core.schema.stages import stage_label
from ....operations.repairs.loading import WriteTokenizerJson
from ..operations import WriteTemplatesToConfig
from ..served import Served, spelt_ids, target_rule
from ..targets import TRANSFORMERS_JS

_js_rule = partial(target_rule, TRANSFORMERS_JS, "Measured on transformers.js 4.3.2.")
_MISSING_STEPS = {"normalizer": ("Nmt", "ByteLevel"), "pre_tokenizer": ("UnicodeScripts", "CharDelimiterSplit")}


@_js_rule("error", "transformers.js lacks a file")
def transformers_js_lacks_file(served: Served) -> Iterator[Finding]:
    """AutoTokenizer in transformers.js needs tokenizer.json and tokenizer_config.json."""
    snapshot, loader = served.snapshot, served.transformers
    if snapshot.tokenizer is None:
        write = WriteTokenizerJson(text=loader.tokenizer_json() if loader else None)
        yield Finding(
            names.TOKENIZER,
            f"transformers.js cannot load this folder, because it reads the vocabulary only from {names.TOKENIZER}.",
            fixes=applicable(snapshot, Fix(f"Add the {names.TOKENIZER} that transformers builds", True, [write])),
        )
    elif snapshot.config is None:
        yield Finding(
            names.CONFIG,
            f"AutoTokenizer in transformers.js cannot load this folder without {names.CONFIG}.",
            fixes=[Fix(f"Add a {names.CONFIG}", True, [WriteTemplatesToConfig()])],
        )


@_js_rule("error", "transformers.js will not see the template")
def transformers_js_misses_template(served: Served) -> Iterator[Finding]:
    """transformers.js ignores chat_template.jinja, and takes the template from tokenizer_config.json alone."""
    snapshot = served.snapshot
    stored = snapshot.config.templates if snapshot.config else {}
    if missed := [name for name, text in snapshot.templates.items() if not is_copy(text, stored.get(name))]:
        has_another = missed[0] in stored
        outcome = f"uses the different one in {names.CONFIG}" if has_another else "throws an error"
        yield Finding(
            snapshot.files_of(TemplateFile)[0].name,
            f"transformers.js does not read .jinja files, so apply_chat_template {outcome}.",
            fixes=[Fix(f"Write the template to {names.CONFIG} too", not stored, [WriteTemplatesToConfig()])],
            setting=KEY,
        )


@_js_rule("warning", "transformers.js ignores single_word")
def transformers_js_ignores_single_word(served: Served) -> Iterator[Finding]:
    """transformers.js matches a token inside words, although it has single_word."""
    snapshot, loader = served.snapshot, served.transformers
    for contents in served.apart([token.content for token in snapshot.table.tokens if token.single_word and loader]):
        assert loader
        text = f"{contents[0]}s"
        yield Finding(
            names.TOKENIZER,
            f"transformers gives {quote_text(text)} the ids {spelt_ids(loader.ids([text])[0])}, but transformers.js "
            f"finds {quote(contents[0])} inside it.{also(contents)}",
            contents,
            applicable(snapshot, flags_fix("Turn single_word off, before training", contents, single_word=False)),
        )


@_js_rule("error", "transformers.js lacks a step")
def transformers_js_lacks_step(served: Served) -> Iterator[Finding]:
    """The pipeline has a type of step that transformers.js does not know, so it throws an error on loading."""
    for stage, kinds in _MISSING_STEPS.items():
        for kind in kinds:
            if served.snapshot.tokenizer and served.snapshot.tokenizer.steps(stage, kind):
                message = f"transformers.js cannot load this folder, because it has no {stage_label(stage)} {kind}."
                yield Finding(names.TOKENIZER, message, key=kind, topic=kind)
