"""How added tokens really behave, found by running the tokenizer."""

import re
from collections.abc import Callable, Iterator
from itertools import product

from ...core.derived import derived
from ...core.phrases import count, quote, quote_some, quote_text
from ...core.schema.roles import role_label
from ...core.schema.token import AddedToken
from ...core.schema.vocabulary import Vocabulary, is_parsed_marker, piece_text
from ...core.snapshot.generation import generates_text
from ...core.snapshot.snapshot import Snapshot
from ...core.snapshot.table import Table
from ...core.snapshot.template_choice import template_choices
from ...encoding.loader import Loader
from ...encoding.loaders import Loaders
from ...operations.adding import AddTokens
from ...operations.usual_flags import UNSPACED, decodes_wrongly
from ..problem import Finding, Fix, loader_rule
from .shared import also, flags_fix

MOST_KINDS = 2000
_MOST_WORDS = 500
_LEFTOVERS = ("<S>", "<T>", "<|endoftext|>")
_DIGITS = str.maketrans("", "", "0123456789")
Kind = list[AddedToken]


def prober(loaders: Loaders) -> Loader | None:
    """The loader whose pipeline is probed."""
    return next((loader for loader in loaders.real if loader.has_backend), None)


def tells_whitespace_apart(loader: Loader) -> bool:
    newline, space = loader.ids(["q\nq", "q q"])
    return newline != space


@derived
def token_kinds(table: Table) -> list[Kind]:
    """Tokens that differ only in their digits behave alike, so one of each kind is tried. The newest come first."""
    kinds: dict[tuple[str, tuple[bool, ...]], Kind] = {}
    for token in reversed(table.tokens):
        if token.content:
            kinds.setdefault((token.content.translate(_DIGITS), token.flag_values), []).append(token)
    return [kind[::-1] for kind in kinds.values()]


def _probes(
    snapshot: Snapshot, loader: Loader | None, is_suspect: Callable[[str], bool] | None = None
) -> list[tuple[Kind, AddedToken, int]]:
    """Each kind, its first token, and that token's loaded id. Suspects are tried however many kinds there are."""
    kinds = token_kinds(snapshot.table)
    suspects = [kind for kind in kinds[MOST_KINDS:] if is_suspect(kind[0].content)] if is_suspect else []
    loaded = loader.added_ids if loader and loader.report else {}
    hidden = snapshot.settings.get("split_special_tokens")
    return [
        (kind, kind[0], loaded[kind[0].content])
        for kind in [*kinds[:MOST_KINDS], *suspects]
        if kind[0].content in loaded and not (hidden and kind[0].special)
    ][::-1]


def _contents(kinds: list[Kind]) -> list[str]:
    return [token.content for kind in kinds for token in kind]


@loader_rule("note", "Not every token was tried")
def tokens_not_all_tried(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """These rules try one token of each kind, for at most 2,000 kinds. Tokens that differ only in their digits are
    one kind.
    """
    if len(snapshot.table.tokens) > MOST_KINDS and (kinds := len(token_kinds(snapshot.table))) > MOST_KINDS:
        yield Finding(
            snapshot.token_file,
            f"Behaviour was checked for the last {MOST_KINDS:,} of {kinds:,} kinds of token.",
        )


@loader_rule("warning", "A token is not found in text", blocks=True)
def token_not_matched(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """Text that holds the token does not give its id: alone, between letters or between spaces.
    It stops a save only if the token is not even found alone.
    """
    loader, trials = prober(loaders) or next(iter(loaders.real), None), []
    for kind, token, token_id in _probes(snapshot, loader):
        name = token.content
        contexts = [
            name,
            *([] if token.single_word else [f"before{name}after"]),
            *([f"the word {name} here"] if name == name.strip() else []),
        ]
        trials += [(kind, token_id, text) for text in contexts]
    results = loader.ids([text for _, _, text in trials]) if loader else []
    failed = {
        kind[0].content: (kind, text) for (kind, i, text), ids in zip(trials, results, strict=True) if i not in ids
    }
    # Of two tokens that clash, either may win on this load. That has a rule of its own.
    rivals = {token.id for token in snapshot.table.tokens if token.normalized} if failed else set()
    never = {
        text
        for (kind, i, text), ids in zip(trials, results, strict=True)
        if text == kind[0].content and i not in ids and not (len(ids) == 1 and ids[0] in rivals)
    }
    for normalized, is_lost in product((True, False), repeat=2):
        alike = (item for item in failed.values() if item[0][0].normalized == normalized)
        if found := [item for item in alike if (item[0][0].content in never) == is_lost]:
            # A class that is written in Python has no normalizer to blame.
            is_cause = normalized and prober(loaders) is not None
            contents, (_, text) = _contents([kind for kind, _ in found]), found[0]
            yield Finding(
                snapshot.token_file,
                f"In {quote_text(text)}, the model gets ordinary pieces and never the id of {quote(contents[0])}"
                + (", because that token is matched after normalizing." if is_cause else ".")
                + also(contents),
                contents,
                [flags_fix("Match it in the raw text (normalized off)", contents, normalized=False)]
                if is_cause
                else [],
                (normalized, is_lost),
                is_harmless=not is_lost,
            )


@loader_rule("warning", "A token decodes as other text", blocks=True)
def token_decodes_differently(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The token's id does not decode to its text.

    Byte-level decoders corrupt accented letters; normalized tokens lose their case, as all text does there, and that
    stops no save.
    """
    loader = prober(loaders)
    probes = _probes(snapshot, loader, lambda name: decodes_wrongly(snapshot, name))
    decoded = loader.texts([[token_id] for _, _, token_id in probes]) if loader else []
    wrong = [
        (kind, text)
        for (kind, token, _), text in zip(probes, decoded, strict=True)
        if text.strip() not in (token.content.strip(), token.content.replace("▁", " ").strip())
    ]
    normal = loader.normalized([kind[0].content for kind, _ in wrong]) if loader and wrong else []
    by_normalizer = [
        k[0].normalized and t.strip() == n.replace("▁", " ").strip() for (k, t), n in zip(wrong, normal, strict=True)
    ]
    for cause in (True, False):
        if found := [item for item, is_cause in zip(wrong, by_normalizer, strict=True) if is_cause == cause]:
            contents = _contents([kind for kind, _ in found])
            fixes = [flags_fix("Keep its spelling (normalized off)", contents, normalized=False)] if cause else []
            yield Finding(
                snapshot.token_file,
                f"When the model writes {quote(contents[0])}, it decodes as {quote(found[0][1])}.{also(contents)}"
                + " No flag changes that. A word that is added with no flags becomes a base entry, which decodes right."
                * (snapshot.is_byte_level and not cause),
                contents,
                fixes,
                cause,
                is_harmless=cause,
            )


@loader_rule("warning", "Decoding changes the spacing")
def token_gains_spaces(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """Encoding and decoding puts a space beside an ordinary added token that the text did not have, or drops the one
    before an added word.
    """
    loader = prober(loaders)
    kinds = [
        kind
        for kind, token, _ in _probes(snapshot, loader)
        # A parser reads past a space, and such a marker must not be special.
        if not (token.special or is_parsed_marker(token.content)) and token.content.strip(" ")
    ]
    visible = [kind for kind in kinds if kind[0].content.strip()]
    trials = [(kind, f"the {kind[0].content} he said") for kind in visible if kind[0].single_word]
    trials += [(kind, f"{kind[0].content}, he said") for kind in visible]
    trials += [(kind, f"before{kind[0].content}after") for kind in kinds if not kind[0].single_word]
    decoded = loader.texts(loader.ids([text for _, text in trials])) if loader and trials else []
    found = [
        (kind, text.strip(), back.strip())
        for (kind, text), back in zip(trials, decoded, strict=True)
        if back.replace(" ", "") == text.replace(" ", "")
        if len(back.strip()) > len(text.strip()) or (kind[0].single_word and back.strip() != text.strip())
    ]
    if found and snapshot.vocabulary:
        contents = list(dict.fromkeys(_contents([kind for kind, _, _ in found])))
        # Word-based models never keep spacing, and an encoder's ids are seldom decoded.
        matters = snapshot.vocabulary.kind not in ("WordPiece", "WordLevel") and generates_text(snapshot)
        yield Finding(
            snapshot.token_file,
            f"{quote_text(found[0][1])} comes back from decoding as {quote_text(found[0][2])}, "
            f"because the text on each side of {quote(contents[0])} is tokenized apart.{also(contents)}",
            contents,
            severity=None if matters else "note",
        )


@derived
def _words(vocabulary: Vocabulary, byte_level: bool) -> str:
    """The vocabulary's whole words, commonest first, one a line."""
    marked = vocabulary.kind in ("BPE", "Unigram")
    texts = (piece_text(piece, byte_level) for piece in vocabulary.ids if not marked or piece[:1] in "Ġ▁")
    return "\n" + "\n".join(word for text in texts if (word := text.strip()).isalpha()) + "\n"


@loader_rule("warning", "A token splits other words", blocks=True)
def token_splits_words(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The token matches inside words that the vocabulary has whole, and breaks them up.
    In a script with no spaces between words it has to, and that stops no save.
    """
    loader = prober(loaders)
    probes = [p for p in _probes(snapshot, loader) if p[1].content.isalpha() and not p[1].single_word][-_MOST_WORDS:]
    if not (loader and probes and snapshot.vocabulary):
        return
    words = _words(
        snapshot.vocabulary,
        snapshot.is_byte_level,
    )
    trials = []
    for (_, token, token_id), normal in zip(probes, loader.normalized([t.content for _, t, _ in probes]), strict=True):
        query = normal.strip("▁ ") if token.normalized else token.content
        for match, _ in zip(re.finditer(re.escape(query or token.content), words), range(6), strict=False):
            word = words[words.rfind("\n", 0, match.start()) + 1 : words.find("\n", match.end())]
            if word != query:
                trials.append((token.content, token_id, word))
    broken: dict[str, list[str]] = {}
    for (content, token_id, word), ids in zip(trials, loader.ids([word for _, _, word in trials]), strict=True):
        if token_id in ids and len(ids) > 1:
            broken.setdefault(content, []).append(word)
    if contents := list(broken):
        yield Finding(
            snapshot.token_file,
            f"{quote(contents[0])} matches inside other words, so the model no longer gets these whole: "
            f"{', '.join(map(quote, broken[contents[0]]))}.{also(contents)}",
            contents,
            [flags_fix("Match whole words only (single_word)", contents, single_word=True)],
            is_harmless=all(map(UNSPACED.search, contents)),
        )


@loader_rule("warning", "A token captures ordinary text", blocks=True)
def token_captures_other_text(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """Once normalized, the token equals an ordinary vocabulary entry or a space, and takes that text from it."""
    loader = prober(loaders)
    probes = [probe for probe in _probes(snapshot, loader) if probe[1].normalized]
    if not (loader and probes):
        return
    base, trials = snapshot.base_ids, []
    for (_, token, token_id), normal in zip(probes, loader.normalized([t.content for _, t, _ in probes]), strict=True):
        if not (text := normal.strip("▁ ")):
            # A newline or a tab that becomes a space is then found between any two words.
            if normal and token.content.strip("▁ "):
                trials.append((token.content, token_id, " "))
        elif text != token.content.strip("▁ ") and any(prefix + text in base for prefix in ("", "▁", "Ġ")):
            trials.append((token.content, token_id, text))
    results = loader.ids(["a b" if text == " " else text for _, _, text in trials])
    if found := [
        (content, text) for (content, token_id, text), ids in zip(trials, results, strict=True) if token_id in ids
    ]:
        contents = [content for content, _ in found]
        yield Finding(
            snapshot.token_file,
            f"{quote(contents[0])} is normalized to {quote(found[0][1])}, "
            f"so that ordinary text now gets this token's id, and not the one that the model knows.{also(contents)}",
            contents,
            [flags_fix("Match it in the raw text (normalized off)", contents, normalized=False)],
        )


@loader_rule("warning", "Tokens clash once normalized", blocks=True)
def tokens_equal_once_normalized(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """Two normalized tokens become the same text. tokenizers picks the winner at random on every load."""
    loader = prober(loaders)
    contents = [name for name, token in snapshot.table.by_content.items() if token.normalized]
    normals = loader.normalized(contents) if loader else contents
    if len(set(normals)) == len(normals):
        return
    groups: dict[str, list[str]] = {}
    for name, normal in zip(contents, normals, strict=True):
        groups.setdefault(normal, []).append(name)
    twins = [(normal, group) for normal, group in groups.items() if len(group) > 1]
    affected = [name for _, group in twins for name in group]
    yield Finding(
        snapshot.token_file,
        f"{quote_some(twins[0][1])} all become {quote(twins[0][0])} when normalized. Which id the text gets "
        "changes from one load to the next."
        + (f" {count(len(twins) - 1, 'more group')} too." if len(twins) > 1 else ""),
        affected,
        [flags_fix("Match them in the raw text (normalized off)", affected, normalized=False)],
    )


@loader_rule("warning", "A token swallows newlines")
def token_swallows_whitespace(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """lstrip or rstrip removes a newline beside the token.

    It is a warning where the chat template writes that token, and otherwise a note.
    """
    loader = prober(loaders)
    if loader is None or not tells_whitespace_apart(loader):
        return
    template = "\n".join(choice.text_in(snapshot) for choice in template_choices(snapshot))
    in_template = {name for role, name in snapshot.roles.items() if role in template}
    for flag, side, spaced in (("lstrip", "before", "q\n{}"), ("rstrip", "after", "{}\nq")):
        kinds = [
            k
            for k, token, _ in _probes(snapshot, loader)
            if getattr(token, flag) and token.content != snapshot.roles.get("mask_token")
        ]
        texts = [spaced.replace("{}", kind[0].content) for kind in kinds]
        without = loader.ids([spaced.replace("\n", "").replace("{}", kind[0].content) for kind in kinds])
        contents = _contents([kind for kind, a, b in zip(kinds, loader.ids(texts), without, strict=True) if a == b])
        written = [name for name in contents if name in template or name in in_template]
        if contents:
            chosen = written or contents
            yield Finding(
                snapshot.token_file,
                f"{quote_some(chosen)} has {flag}, so a newline {side} it never reaches the model"
                + (", although the chat template writes that token." if written else "."),
                chosen,
                [flags_fix(f"Turn {flag} off", chosen, **{flag: False})],
                (flag, bool(written)),
                None if written else "note",
            )


@loader_rule("warning", "A marker is not an added token")
def marker_not_registered(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """A vocabulary entry looks like a control token but is not an added token, so text never gives its id."""
    loader, vocabulary = prober(loaders), snapshot.vocabulary
    if not (loader and loader.report and vocabulary) or vocabulary.kind == "WordLevel":
        return
    # Nothing to register: leftovers in the BERT and RoBERTa vocabularies, and text that BPE merges spell.
    # MPNet keeps BERT's [CLS] and the others, and gives their roles to new tokens.
    displaced = {f"[{role_label(role).upper()}]" for role, name in snapshot.roles.items() if name.startswith("<")}
    leftovers = {*_LEFTOVERS, *displaced}
    markers = [m for m in vocabulary.markers[:MOST_KINDS] if m not in loader.added_ids and m not in leftovers]
    merged = vocabulary.made_by_merges(set(markers)) if markers else set()
    markers = [name for name in markers if name not in merged]
    results = zip(markers, loader.ids(markers), strict=True)
    if found := [(name, ids) for name, ids in results if vocabulary.ids[name] not in ids]:
        contents = [name for name, _ in found]
        yield Finding(
            vocabulary.file,
            f"{quote(contents[0])} is id {vocabulary.ids[contents[0]]} in the vocabulary, but text splits it into "
            f"{count(len(found[0][1]), 'piece')}, because it is not an added token.{also(contents)}",
            contents,
            [Fix("Make it an added token, keeping its id", True, [AddTokens(tokens=list(contents), special=True)])],
        )
