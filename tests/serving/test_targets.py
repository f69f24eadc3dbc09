"""Each target's rule fires, its fix ends it, and the real runtime diverges before the fix and agrees after it."""

from collections import Counter

import pytest

import tokenizer_editor
from tests.real.folders import CORPUS
from tests.serving.cases import CASES, CHAT, CORRUPTED, JS_CASES, LLAMA_CPP_CASES, SPECIAL, STOPS, adding, appending
from tests.serving.folders import ON_HUB
from tests.serving.gguf_files import CONTROL, TYPES, UNKNOWN, stored
from tests.serving.runtimes import in_js, llama_ids, llama_stop_ids
from tests.support import CHATML, CONFIG, contents, read, snapshot, update, write
from tokenizer_editor.app.all_rules import RULES
from tokenizer_editor.features.serving.targets import TITLES

EVERY_TARGET = [word for target in TITLES for word in ("--target", target)]


def take(steps, folder, cli):
    for step in steps:
        step(folder) if callable(step) else cli(step[0], folder, *step[1:], "--in-place")


def found(cli, folder, rule):
    problems = cli("check", folder, "--target", RULES[rule].target, "--json", status=None).json["problems"]
    return [(problem["severity"], problem["message"]) for problem in problems if problem["rule"] == rule]


def mend(case, folder, cli):
    take(case.remedy or [["fix", "--rule", case.rule]], folder, cli)


def test_every_rule_has_a_case():
    assert {case.rule for case in CASES.values()} == {
        name for name, rule in RULES.items() if rule.target in TITLES and rule.basis
    }


@pytest.mark.parametrize("name", CASES)
@pytest.mark.sampled(3)
def test_a_rule_finds_the_problem_and_its_fix_ends_it(name, folder_of, cli, judges):
    folder = folder_of((case := CASES[name]).kind)
    healthy = found(cli, folder, case.rule)
    take(case.steps, folder, cli)
    (_, message), *_ = new = [each for each in found(cli, folder, case.rule) if each not in healthy]
    assert message.endswith(RULES[case.rule].basis)
    mend(case, folder, cli)
    left = found(cli, folder, case.rule)
    assert not set(new) & set(left)
    assert Counter(severity for severity, _ in left) <= Counter(severity for severity, _ in healthy)
    judges.assert_agree(folder)


def _marked(cases):
    return [pytest.param(name, marks=[pytest.mark.hub] * (case.kind in ON_HUB)) for name, case in cases.items()]


@pytest.mark.llama_cpp
@pytest.mark.parametrize("name", _marked(LLAMA_CPP_CASES))
def test_llama_cpp_diverges_and_agrees_after_the_fix(name, folder_of, cli, judges, convert):
    folder = folder_of((case := CASES[name]).kind, is_real=True)

    def agrees():
        if case.text == SPECIAL:
            special = [index for index, kind in enumerate(stored(convert(folder))[TYPES]) if kind in (CONTROL, UNKNOWN)]
            return special == [
                token["id"] for token in read(folder, "tokenizer.json")["added_tokens"] if token["special"]
            ]
        if case.text != STOPS:
            # llama-tokenize leaves out eos where there is no bos.
            ids = judges.ask("v5", folder, [case.text])["ids"][0][: -1 if case.kind == "t5" else None]
            return llama_ids(convert(folder), case.text) == ids
        # SmolLM2 has these two from the start.
        usual = set(snapshot(folder).ids_of(["<|endoftext|>", "<reponame>"]))
        stops = read(folder, "generation_config.json")["eos_token_id"]
        return llama_stop_ids(convert(folder)) - usual == set(stops if isinstance(stops, list) else [stops]) - usual

    healthy = found(cli, folder, case.rule)
    take(case.steps, folder, cli)
    assert found(cli, folder, case.rule) != healthy and not agrees()
    mend(case, folder, cli)
    assert agrees()


@pytest.mark.js
@pytest.mark.parametrize("name", JS_CASES)
def test_transformers_js_diverges_and_agrees_after_the_fix(name, folder_of, cli, judges):
    folder = folder_of((case := CASES[name]).kind)

    def agrees():
        if case.text != CHAT:
            return in_js(folder, case.text)["ids"] == judges.ask("v5", folder, [case.text])["ids"][0]
        (chat,) = judges.chats(folder, [{"messages": [{"role": "user", "content": CHAT}]}])
        return in_js(folder, CHAT)["chat"] == chat["text"]

    take(case.steps, folder, cli)
    assert not agrees()
    mend(case, folder, cli)
    assert agrees()


@pytest.mark.llama_cpp
@pytest.mark.hub
@pytest.mark.parametrize(
    ("kind", "steps", "text"),
    [
        ("chat", adding("<think>", "</think>"), "a<think>b </think>"),
        ("chat", [["rename", "<|im_end|>", "<|done|>"]], "a<|done|>"),
        ("chat", adding("<résumé>", "--normalized", *CORRUPTED), "<résumé>"),
        ("bert", adding("[ENT]", "--special", "--lstrip"), "a [ENT] b"),
        ("bert", adding("zork", "kubernetes", "--no-single-word"), "zork kubernetes"),
    ],
)
def test_where_no_rule_warns_llama_cpp_agrees(kind, steps, text, folder_of, cli, judges, convert):
    take(steps, folder := folder_of(kind, is_real=True), cli)
    problems = cli("check", folder, "--target", "llama.cpp", "--json").json["problems"]
    assert not [each for each in problems if RULES[each["rule"]].target and each["severity"] != "note"]
    assert llama_ids(convert(folder), text) == judges.ask("v5", folder, [text])["ids"][0]


@pytest.mark.parametrize(
    "is_real", [False, pytest.param(True, marks=[pytest.mark.llama_cpp, pytest.mark.hub])], ids=["rule", "real"]
)
@pytest.mark.parametrize(
    "edit", [["set", "add_bos_token", "true"], ["add-words", "concatenated"]], ids=["bos", "merge"]
)
def test_an_edit_that_changes_ordinary_ids_is_told_as_it_is_made(edit, is_real, folder_of, cli, request):
    folder = folder_of("chat", is_real)
    problems = cli(edit[0], folder, *edit[1:], "--in-place", "--target", "llama.cpp", "--json").json["problems"]
    assert [each["inherited"] for each in problems if each["rule"] == "llama-cpp-fingerprint-may-change"] == [False]
    if is_real:
        update(folder, "config.json", vocab_size=snapshot(folder).size)
        assert request.getfixturevalue("convert")(folder) is None


def test_with_no_target_nothing_new_is_reported_or_fixed(folder_of, cli):
    take(appending("<tool>", special=True, lstrip=True), folder := folder_of("llama"), cli)
    assert not [each for each in cli("check", folder, "--json").json["problems"] if RULES[each["rule"]].target]
    assert "[llama-cpp" not in cli("fix", folder, "--in-place").err and not (folder / "added_tokens.json").exists()
    cli("check", folder, *EVERY_TARGET, status=1)
    assert cli("fix", folder, *EVERY_TARGET, "--in-place", "--json").json["changed"][0] == "added_tokens.json"
    cli("check", folder, *EVERY_TARGET)


def test_what_the_folder_did_already_is_kept_apart_and_no_target_stops_a_save(folder_of, tmp_path):
    with tokenizer_editor.open(folder_of("t5"), targets="llama.cpp") as editor:
        editor.add("<tool>")
        problems = [each for each in editor.check() if each.rule == "llama-cpp-misses-token"]
        assert [(each.inherited, len(each.tokens)) for each in problems] == [(False, 1), (True, 10)]
        editor.export(tmp_path / "out")
        assert [each.rule for each in editor.fix()] == ["llama-cpp-misses-token"]


@pytest.mark.parametrize("rule", ["llama-cpp-misses-token", "transformers-js-lacks-file"])
def test_a_fix_replays_from_a_recipe(rule, folder_of, tmp_path, cli):
    one, other = folder_of("t5"), folder_of("t5")
    for folder in (one, other):
        (folder / "tokenizer.json").unlink() if "js" in rule else None
    with tokenizer_editor.open(one, targets=TITLES) as editor:
        fix = next(each.fix for each in editor.check() if each.rule == rule)
        editor._apply(fix.operation)  # noqa: SLF001 (as the window's Apply fix does)
        editor.record(tmp_path / "recipe.json")
        editor.save()
    assert (tmp_path / "recipe.json").stat().st_size < 200
    cli("apply", other, "--recipe", tmp_path / "recipe.json", "--in-place")
    assert contents(one) == contents(other)


@pytest.mark.parametrize(("typed", "target"), [("vLLM", "vllm"), ("Llama.CPP", "llama.cpp"), ("llamacpp", "llama.cpp")])
def test_a_target_is_taken_as_people_spell_it(typed, target, folder_of, cli):
    take(adding("<EOT>"), folder := folder_of("chat"), cli)
    problems = cli("check", folder, "--target", typed, "--json").json["problems"]
    assert {RULES[each["rule"]].target for each in problems} - {None} == {target}
    for command in (["check"], ["fix", "--dry-run"]):
        assert "Use llama.cpp, ollama" in cli(command[0], folder, *command[1:], "--target", "tgi", status=2).err


def test_what_cannot_be_checked_for_llama_cpp_is_said_with_no_claim(make, cli):
    (config, route) = [message for _, message in found(cli, make("word-level"), "llama-cpp-not-all-checked")]
    assert "config.json" in config and "does not know" in route and "Measured" not in config + route


@pytest.mark.parametrize("edit", [["rename", "    ", "<indent>"], ["remove", "    "], ["add", "Български"]])
def test_plain_text_that_comes_or_goes_may_change_the_fingerprint(edit, make, cli):
    ran = cli(edit[0], make("chat"), *edit[1:], "--dry-run", "--target", "llama.cpp", "--json")
    assert [p["severity"] for p in ran.json["problems"] if "fingerprint" in p["rule"] and not p["inherited"]] == [
        "warning"
    ]


def test_vllm_is_told_its_stop_ids_and_its_template(folder_of, cli):
    (folder := folder_of("chat")).joinpath("chat_template.jinja").write_text(read(folder, CONFIG)["chat_template"])
    cli("stop", folder, "<|endoftext|>", "--in-place")
    told, state = cli("check", folder, "--target", "vllm").out, snapshot(folder)
    end, text = state.ids_of(["<|im_end|>", "<|endoftext|>"])
    assert f"stop at “<|im_end|>” ({end}), “<|endoftext|>” ({text})." in told
    assert "will use the template in chat_template.jinja" in told


OLLAMA_KNOWS = {
    "<end_of_turn>": "<start_of_turn>{{ m.role.replace('assistant', 'model') }}\n{{ m.content }}<end_of_turn>\n",
    "<|start_header_id|>": "<|start_header_id|>{{ m.role }}<|end_header_id|>\n\n{{ m.content }}<|eot_id|>",
    "<|user|>": "{{ '<|user|>' if m.role == 'user' else '<|assistant|>' }}\n{{ m.content + eos_token }}\n",
    "<|end|>": "{{ '<|user|>' if m.role == 'user' else '<|assistant|>' }}\n{{ m.content }}<|end|>\n",
    "<|END_OF_TURN_TOKEN|>": "<|START_OF_TURN_TOKEN|>"
    "{{ '<|USER_TOKEN|>' if m.role == 'user' else '<|CHATBOT_TOKEN|>' }}{{ m.content }}<|END_OF_TURN_TOKEN|>",
    "[/INST]": "{{ '[INST] ' + m.content + ' [/INST]' if m.role == 'user' else m.content + eos_token }}",
}


@pytest.mark.parametrize("marker", OLLAMA_KNOWS)
def test_ollama_is_warned_of_only_once_a_marker_is_renamed(marker, folder_of):
    turn = OLLAMA_KNOWS[marker]
    with tokenizer_editor.open(folder_of("chat"), targets=["ollama"]) as editor:

        def warned():
            return [each.tokens for each in editor.check() if each.rule == "ollama-replaces-template"]

        editor.add(marker, special=True)
        editor.set_template("{{ bos_token }}{% for m in messages %}" + turn + "{% endfor %}")
        assert warned() == []
        editor.rename(marker, "<mine>")
        messages = [{"role": "user", "content": "Hi"}]
        assert warned() == [("<mine>",)]
        (read_ids, (own_id,)) = (editor.encode(text, special_tokens=False).ids for text in (marker, "<mine>"))
        (message,) = [each.message for each in editor.check() if each.rule == "ollama-replaces-template"]
        assert f"reads {read_ids[0]}, {read_ids[1]}, " in message and f"expects id {own_id}." in message
        before = editor.chat(messages).text
        editor.fix("ollama-replaces-template")
        assert warned() == [] and editor.chat(messages).text == before


@pytest.mark.corpus
@pytest.mark.parametrize(("name", "marker"), [("gemma3", "<end_of_turn>"), ("aya-expanse", "<|END_OF_TURN_TOKEN|>")])
def test_ollama_is_warned_of_under_a_real_template(name, marker, cli):
    assert "[ollama-" not in cli("check", CORPUS / name, "--target", "ollama", status=None).out
    options = ["--target", "ollama", "--allow", "edit-misses-vocabulary", "--dry-run", "--json"]
    ran = cli("rename", CORPUS / name, marker, "<mine>", *options)
    assert "ollama-replaces-template" in [each["rule"] for each in ran.json["problems"]]


def test_vllm_is_not_said_to_do_what_only_missing_files_could_tell(tmp_path, cli):
    (folder := tmp_path / "lone").mkdir()
    write(folder, CONFIG, {"eos_token": "</s>"})
    assert "the eos token “</s>”, whose id" in cli("check", folder, "--target", "vllm", status=None).out
    names = ("</s>", "<|im_start|>", "<|im_end|>")
    decoder = {str(index): {"content": name, "special": True} for index, name in enumerate(names)}
    update(folder, CONFIG, added_tokens_decoder=decoder, chat_template=CHATML)
    assert "will run on, unless its own" in cli("check", folder, "--target", "vllm", status=None).out


@pytest.mark.parametrize("with_eos", [False, True])
def test_an_ordinary_entry_among_the_stop_ids_is_never_made_eos(with_eos, folder_of):
    state = snapshot(folder := folder_of("chat"))
    stops = state.ids_of(["#", *[state.roles["eos_token"]] * with_eos])
    for name in ("config.json", "generation_config.json"):
        if (folder / name).exists():
            update(folder, name, eos_token_id=stops)
    with tokenizer_editor.open(folder, targets=["llama.cpp"]) as editor:
        problems = {each.rule: each for each in editor.check()}
    assert ("llama-cpp-loses-stop-id" in problems, "model-config-id" in problems) == (with_eos, not with_eos)
    assert not any("“#” the eos" in each.fix.title for each in problems.values() if each.fix)


def test_a_recipes_fix_step_takes_the_targets_of_its_run_and_records_them(folder_of, cli, tmp_path):
    update(folder := folder_of("llama"), "config.json", vocab_size=610)
    for step in (["add", folder, "<tool>"], ["fix", folder]):
        cli(*step, "--dry-run", "--record", recipe := tmp_path / "plain.json")
    cli("apply", folder, "--recipe", recipe, "--target", "llama.cpp", "--out", first := tmp_path / "first")
    with tokenizer_editor.open(folder, targets=["llama.cpp"]) as editor:
        editor.add("<tool>")
        editor.fix()
        editor.record(recipe := tmp_path / "served.json")
    cli("apply", folder, "--recipe", recipe, "--out", second := tmp_path / "second")
    assert read(first, "added_tokens.json") == read(second, "added_tokens.json") == {"<tool>": 600}


def test_of_two_names_for_one_marker_neither_is_promised_to_stop(folder_of, cli):
    take(adding("<|repo_name|>", "<reponame>"), folder := folder_of("llama"), cli)
    take([["fix", "--rule", "llama-cpp-misses-token"]], folder, cli)
    ((_, message),) = found(cli, folder, "llama-cpp-stops-by-name")
    assert "may stop" in message and "only one of “<reponame>”, “<|repo_name|>”" in message


def test_no_space_is_blamed_where_transformers_does_not_find_the_token(folder_of, cli):
    take(
        [*adding("<w>", "--single-word"), ["fix", "--rule", "llama-cpp-misses-token"]],
        folder := folder_of("llama"),
        cli,
    )
    assert "single_word" in str(found(cli, folder, "llama-cpp-loses-flag"))
    assert "<w>" not in str(found(cli, folder, "llama-cpp-adds-space"))


@pytest.mark.parametrize("flag", ["--special", "--no-normalized"])
def test_a_token_added_beside_llamas_pieces_is_written_where_converters_look(flag, folder_of, cli, judges):
    size = snapshot(folder := folder_of("llama")).size
    take(adding("<tool>", flag), folder, cli)
    assert read(folder, "added_tokens.json") == {"<tool>": size}
    assert found(cli, folder, "llama-cpp-misses-token") == found(cli, folder, "llama-cpp-loses-special") == []
    judges.assert_agree(folder)
