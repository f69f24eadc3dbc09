"""The shape of what the chat templates make of the example conversations."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ...core.formats.template_files import KEY
from ...core.phrases import quote_text
from ...core.schema import examples
from ...core.schema.conversation import Conversation
from ...core.schema.jinja_source import (
    DEFAULT,
    indentations,
    with_arguments_as_json,
    with_ending_on_request,
    with_generation_prompt,
    with_replaced,
)
from ...core.schema.vocabulary import MARKER, is_parsed_marker
from ...core.snapshot.snapshot import Snapshot
from ...core.snapshot.template_choice import TOOL_USE, TemplateChoice, template_choices
from ...core.values import shared_start
from ...encoding.loaders import Loaders
from ...encoding.worker.protocol import Rendered
from ...operations.chat_templates import ChangeTemplate
from ..problem import Finding, Fix, Severity, loader_rule
from .sample_chats import fails_on_anything, render

_MOST_INDENTATIONS = 5000


@dataclass(frozen=True)
class Trial:
    """One of a folder's templates, or a mended text for it."""

    loaders: Loaders
    choice: TemplateChoice
    text: str

    def render(self, conversation: Conversation, with_trained: bool = False) -> Rendered:
        return render(self.loaders, self.text, conversation, with_trained)

    def after(self, words: str, messages: int, prompt: bool = False) -> str | None:
        """What it writes after these words, given the first messages of a chat."""
        _, found, rest = self.render(examples.SEVERAL_TURNS.first(messages, prompt)).text.rpartition(words)
        return rest if found else None

    @property
    def is_runnable(self) -> bool:
        return not fails_on_anything(self.render(examples.PLAIN))

    def fixes(self, title: str, text: str, is_sound: Callable[["Trial"], object]) -> list[Fix]:
        """The mended text, if rendering it shows that it works."""
        if text == self.text or not is_sound(replace(self, text=text)):
            return []
        return [
            Fix(title, False, [ChangeTemplate(text=text, name=self.choice.name, processor=self.choice.of_processor)])
        ]

    def finding(self, message: str, fixes: list[Fix], severity: Severity | None = None) -> Finding:
        file = self.choice.files_in(self.loaders.snapshot)[0].name
        return Finding(file, f"{self.choice.phrase} {message}", (), fixes, self.choice, severity, KEY)


def trials(loaders: Loaders) -> list[Trial]:
    return [Trial(loaders, choice, choice.text_in(loaders.snapshot)) for choice in template_choices(loaders.snapshot)]


def _on_line(result: Rendered) -> str:
    return f" on line {result.line}" if result.line else ""


@loader_rule("error", "The chat template fails", reads="both")
def template_fails(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """A chat template has a syntax error, or fails on a plain two-turn conversation."""
    for trial in trials(loaders):
        result = trial.render(examples.PLAIN)
        # Named templates need tools or documents, and a processor's takes messages of other shapes.
        if result.syntax or (result.broken and trial.choice == TemplateChoice(DEFAULT)):
            what = "every conversation" if result.syntax else "a plain question and answer"
            message = f"fails{_on_line(result)} for {what}: {result.error}"
            yield trial.finding(message, [], None if result.syntax else "warning")


@loader_rule("warning", "The chat template fails on a tool call", reads="both")
def template_fails_on_tool_call(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """A template that reads tool calls raises on one whose arguments are an object, as transformers asks.

    One that takes a call only without its `function` wrapping is not reported.
    """
    for trial in trials(loaders):
        if "tool_calls" not in trial.text or not trial.is_runnable:
            continue
        if trial.choice.name != TOOL_USE and trial.render(examples.PLAIN).broken:
            continue
        if (result := trial.render(examples.TOOLS)).broken and trial.render(examples.FLAT_TOOLS).broken:
            yield trial.finding(
                f"fails{_on_line(result)} when the assistant calls get_weather with the arguments "
                f'{{"city": "Oslo"}}, so such a conversation cannot be trained on or served: {result.error}',
                trial.fixes(
                    "Write the arguments as JSON",
                    with_arguments_as_json(trial.text),
                    lambda mended: not mended.render(examples.TOOLS).error,
                ),
            )


def _without_reasoning(text: str) -> str:
    """Templates write <think> before an answer to come, and </think> before a past one."""
    return MARKER.sub(lambda marker: "" if is_parsed_marker(marker[0]) else marker[0], text).strip()


def _unasked_opening(trial: Trial) -> str:
    """What it writes after the last answer that does not close that turn, but opens another of the assistant's."""
    header, ending, going_on = (
        trial.after(examples.QUESTION, 2),
        trial.after(examples.ANSWER, 2),
        trial.after(examples.ANSWER, 3),
    )
    if header is None or ending is None or going_on is None:
        return ""
    # The next user's turn starts as an assistant's would, so the two part inside the opening.
    extra = _without_reasoning(ending[shared_start(ending, going_on) :])
    header = _without_reasoning(header.partition(examples.ANSWER)[0])
    return ending if extra and header.endswith(extra) else ""


def _missing_opening(trial: Trial) -> str:
    """What comes before an answer in a whole chat, but not at the end of a prompt."""
    header, prompt = trial.after(examples.QUESTION, 2), trial.after(examples.QUESTION, 1, prompt=True)
    if header is None or prompt is None or examples.ANSWER not in header:
        return ""
    header = header.partition(examples.ANSWER)[0]
    missing = header[shared_start(header, prompt) :]
    return missing if _without_reasoning(missing) else ""


@loader_rule("warning", "add_generation_prompt is ignored", reads="both")
def generation_prompt_ignored(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """The template opens the assistant's turn always, or never, whatever `add_generation_prompt` says.

    A format with nothing between a question and its answer, such as Mistral's, needs no prompt.
    """
    for trial in trials(loaders):
        if not trial.is_runnable:
            continue
        if (prompt := trial.after(examples.QUESTION, 1, prompt=True)) != trial.after(examples.QUESTION, 1):
            continue

        def obeys(mended: Trial) -> bool:
            return mended.is_runnable and not (_unasked_opening(mended) or _missing_opening(mended))

        if ending := _unasked_opening(trial):
            yield trial.finding(
                "opens an assistant's turn even when add_generation_prompt is off. Every training example then ends "
                f"with an empty turn: {quote_text(examples.ANSWER + ending)}.",
                trial.fixes("Open that turn only on request", with_ending_on_request(trial.text), obeys),
            )
        elif missing := _missing_opening(trial):
            yield trial.finding(
                f"never writes the generation prompt. A prompt ends {quote_text(f'{examples.QUESTION}{prompt}')} "
                f"without {quote_text(missing)}, so the model may go on with the user's words and not answer.",
                trial.fixes("Write the prompt on request", with_generation_prompt(trial.text, missing), obeys),
            )


def _plain_chats(trial: Trial) -> str:
    chats = (examples.SEVERAL_TURNS.first(3, prompt=True), examples.SYSTEM)
    return "\n".join(trial.render(chat).text for chat in chats)


@loader_rule("warning", "The template's indentation reaches the model", reads="both")
def template_leaks_indentation(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """Spaces that indent the template's source are written into a plain conversation, and become tokens.

    Those that only a list of tools gets may be meant, and are left alone.
    """
    for trial in trials(loaders):
        if not ((places := indentations(trial.text)[:_MOST_INDENTATIONS]) and trial.is_runnable):
            continue
        # A private-use character in the place of each shows which are written.
        marks = {place: chr(0xF0000 + number) for number, place in enumerate(places)}
        marked = _plain_chats(replace(trial, text=with_replaced(trial.text, marks)))
        tidy = with_replaced(trial.text, {place: "" for place, mark in marks.items() if mark in marked})
        if (written := _plain_chats(trial)) != (meant := _plain_chats(replace(trial, text=tidy))):
            line = written[shared_start(written, meant) :].partition("\n")[0]
            yield trial.finding(
                f"writes its own indentation, so the model gets {quote_text(line)} with spaces that the format "
                "does not have. Jinja keeps the spaces before text and {{, and drops those before {{-.",
                trial.fixes("Take out that indentation", tidy, lambda mended: mended.is_runnable),
            )
