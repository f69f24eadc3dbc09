"""The jobs that `python -m tests.benchmarks jobs` times. A new command or tab needs one row in JOBS.

A job runs in a folder that `rounds.lay_out` has filled. There `model` is the tokenizer, with a chat template and the N
added tokens <t1> to <tN>, and `bpe` is one that generates and can be extended. N is 1,000, or ten times that.
"""

from collections.abc import Callable
from typing import NamedTuple

from tests.benchmarks import tabs

SAVE = "t.save_pretrained('out'); A.from_pretrained('out')"
# What calls and scripts may use, and `tabs` as `given`. It is run before the clock starts.
INPUTS = """
import json, pathlib
names, lines = (pathlib.Path(name).read_text().splitlines() for name in ("names.txt", "corpus.txt"))
text, messages = " ".join(lines)[: 10 * N], json.loads(pathlib.Path("chat.json").read_text())
words = pathlib.Path("words.txt").read_text().split()
last = int(pathlib.Path("table.csv").read_text().splitlines()[-1].partition(",")[0])
"""
ADD, CHAT = "t.add_tokens(names)", "t.apply_chat_template(messages)"
CHATS = "[t.apply_chat_template(json.loads(line)) for line in open('chats.jsonl')]"
COUNT = "sum(map(len, t(lines, add_special_tokens=False).input_ids))"
VOCABULARIES = "t.get_vocab().items() ^ A.from_pretrained('other').get_vocab().items()"
MERGE = "t.add_tokens(list(A.from_pretrained('other').added_tokens_decoder.values()))"
PROGRAM = "import tokenizer_editor as t; e = t.open('model'); e.add_from('names.txt'); e.export('out')"


class Job(NamedTuple):
    # The command's words. In them N, TEXT, WORDS and LAST stand for those inputs. After -c comes a program.
    command: str = ""
    # The same job for `e`, an Editor that is open and has loaded its tokenizer.
    call: str = ""
    # The same job for `t`, a loaded tokenizer of transformers. If the command writes `out`, SAVE follows. An empty
    # script stands for one whose own work takes no time, and None says that transformers cannot do the job.
    script: str | None = ""
    # Whether it has an input, and so is also timed with ten times as much.
    grows: bool = False
    # A function of `tabs`.
    window: Callable | None = None


JOBS = {
    "tokens": Job("tokens model", "e.tokens"),
    "uses": Job("uses model <t1>", "e.uses('<t1>')"),
    "encode": Job("encode model TEXT", "e.encode(text)", "t.decode(t(text).input_ids)", grows=True),
    "chat": Job("chat model chat.json", "e.chat(messages)", CHAT, grows=True, window=tabs.chat_template),
    "check": Job("check model", "e.check()"),
    "diff": Job("diff model other", "e.diff('other')", VOCABULARIES, grows=True, window=tabs.compare),
    "measure": Job("measure model --text corpus.txt", "e.measure('corpus.txt')", COUNT, True, tabs.corpus),
    "audit": Job("audit model --data chats.jsonl", "e.audit('chats.jsonl')", CHATS, grows=True),
    "untrained": Job("untrained weighted", "tokenizer_editor.open('weighted').untrained()", None),
    "add": Job("add model --from names.txt --out out", "e.add_from('names.txt')", ADD, True, tabs.added_tokens),
    "range": Job("range model <new{n}> 1 N --out out", "e.add_range('<new{n}>', 1, N)", ADD, grows=True),
    "edit-range": Job(
        "edit-range model <t{n}> 1 N --new-pattern <u{n}> --out out",
        "e.edit_range('<t{n}>', 1, N, new_pattern='<u{n}>')",
        grows=True,
    ),
    "rename": Job("rename model <t1> <u1> --out out", "e.rename('<t1>', '<u1>')"),
    "replace": Job("replace model <t <u --out out", "e.replace('<t', '<u')", grows=True),
    "remove": Job("remove model <t1> --renumber --out out", "e.remove('<t1>', renumber=True)"),
    "move": Job("move model <t1> --to LAST --out out", "e.move('<t1>', to=last)", grows=True),
    "swap": Job("swap model <t1> <t2> --out out", "e.swap('<t1>', '<t2>')"),
    "update": Job("update model --from table.csv --out out", "e.update('table.csv')", grows=True),
    "flags": Job("flags model <t1> --lstrip --out out", "e.set_flags('<t1>', lstrip=True)"),
    "list": Job("list model <t1> --out out", "e.set_listed('<t1>')"),
    "role": Job("role model pad <t1> --out out", "e.set_role('pad', '<t1>')", window=tabs.special_tokens),
    "stop": Job("stop bpe <t1> --out out", "e.stop('<t1>')"),
    "set": Job("set model model_max_length 256 --out out", "e.set('model_max_length', 256)", window=tabs.settings),
    "template": Job("template model {{messages}} --out out", "e.set_template('{{messages}}')"),
    "starter": Job("starter bpe llama3 --out out", "e.use_starter('llama3')"),
    "extend": Job(
        "extend bpe --text corpus.txt --entries N --out out",
        "e.extend('corpus.txt', N)",
        "t = t.train_new_from_iterator(lines, 256 + N)",
        grows=True,
    ),
    "retrain": Job(
        "retrain bpe --text corpus.txt --entries 12000 --out out",
        "e.retrain('corpus.txt', 12000)",
        "t = t.train_new_from_iterator(lines, 12000)",
        grows=True,
    ),
    "pipeline": Job("pipeline model", "e.pipeline()"),
    "stage": Job(
        'stage model normalizer {"type":"NFC"} --first --out out', "e.stage('normalizer', {'type': 'NFC'}, first=True)"
    ),
    "change-pipeline": Job("change-pipeline model split-digits --out out", "e.change_pipeline('split-digits')"),
    "trim": Job("trim model --text corpus.txt --out out", "e.trim('corpus.txt')", None, grows=True),
    "add-words": Job("add-words bpe WORDS --out out", "e.add_words(*words)", grows=True),
    "remove-entries": Job("remove-entries model ing --out out", "e.remove_entries('ing')"),
    "fix": Job("fix model --out out", "e.fix()"),
    "attach": Job("attach config model --out out", "e.attach_vocabulary('model')"),
    "adopt": Job("adopt bpe model --out out", "e.adopt('model')", "t = A.from_pretrained('model')"),
    "merge": Job("merge model other --out out", "e.merge('other')", MERGE, grows=True),
    "export": Job("export model --out out", "e.export('out')", SAVE),
    "apply": Job("apply model --recipe recipe.json --out out", "e.apply('recipe.json')", ADD),
    "new": Job("new Bert --out out", "tokenizer_editor.new('Bert').close()", None),
    "program": Job(f"-c {PROGRAM}", script=ADD),
    "vocabulary": Job(script="[name for name in t.get_vocab() if 'ing' in name]", window=tabs.vocabulary),
    "files": Job(script=None, window=tabs.files),
}
# The words of a command whose input is past a limit, and the number of names in its list.
REFUSALS = {
    "list-of-5-million": ("add model --from many.txt --out out", 5_000_000),
    "list-of-25-million": ("add model --from many.txt --out out", 25_000_000),
    "range-past-the-file-limit": (f"range model <{'long' * 50}{{n}}> 1 900000 --out out", 0),
}


def inputs(number):
    """The names that INPUTS defines, from the current folder."""
    exec(INPUTS, found := {"N": number})
    return found
