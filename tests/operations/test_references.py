"""The model's, the processor's and the adapter's configs follow every edit."""

import sys

import pytest

import tokenizer_editor
from tests.support import CHATML, CONFIG, contents, editing, read, snapshot, update, write

GENERATION, PROCESSOR = "generation_config.json", "processor_config.json"


@pytest.fixture
def llava(make):
    return make("llava")


def ids(folder, *names):
    return snapshot(folder).ids_of(names)


def test_uses_lists_every_place_as_a_file_and_a_key(llava, cli):
    found = [(use["file"], use["key"]) for use in cli("uses", llava, "<image>", "--json").json]
    assert sorted(found) == [
        ("chat_template.json", "chat_template"),
        ("config.json", "image_token_index"),
        (PROCESSOR, "image_token"),
        ("tokenizer.json", "added_tokens"),
        (CONFIG, "added_tokens_decoder"),
    ]
    with tokenizer_editor.open(llava) as editor:
        assert [(use.file, use.key) for use in editor.uses("<image>")] == found
    assert "no token" in cli("uses", llava, "<nowhere>", status=1).err


def test_a_rename_reaches_the_processor_and_every_text(llava, cli):
    update(llava, GENERATION, stop_strings=["<image>", "a<image>b"])
    write(llava, "config_sentence_transformers.json", {"prompts": {"query": "<image> query: "}})
    said = cli("rename", llava, "<image>", "<img>", "--in-place").err
    assert "config.json, generation_config.json and LlavaProcessor. Not loaded: the weights." in said
    assert not [name for name, data in contents(llava).items() if b"<image>" in data]
    assert read(llava, GENERATION)["stop_strings"] == ["<img>", "a<img>b"]


def test_a_processors_default_is_written_down_by_a_rename(llava, cli):
    (llava / PROCESSOR).unlink()
    cli("rename", llava, "<image>", "<img>", "--in-place")
    assert read(llava, PROCESSOR) == {"image_token": "<img>"}


def test_renumbering_moves_ids_at_any_depth_and_a_removed_token_leaves_every_list(llava, cli):
    spare, image = ids(llava, "<spare>", "<image>")
    lists = {
        "suppress_tokens": [1, spare, image],
        "begin_suppress_tokens": [spare],
        "bad_words_ids": [[1, spare], [image]],
        "sequence_bias": [[[spare], -1.0], [[image, 1], float(image)]],
        "stop_strings": ["<spare>"],
        "forced_decoder_ids": [[image, image]],
        "max_length": image,
    }
    update(llava, GENERATION, **lists)
    write(llava, "adapter_config.json", {"r": image, "trainable_token_indices": {"embed_tokens": [image]}})
    assert "“<spare>” left " in cli("remove", llava, "<spare>", "--renumber", "--in-place").err
    assert {key: read(llava, GENERATION)[key] for key in lists} == {
        "suppress_tokens": [1, spare],
        "begin_suppress_tokens": [],
        "bad_words_ids": [[spare]],
        "sequence_bias": [[[spare, 1], float(image)]],
        "stop_strings": None,
        "forced_decoder_ids": [[image, spare]],
        "max_length": image,
    }
    assert read(llava, "adapter_config.json") == {"r": image, "trainable_token_indices": {"embed_tokens": [spare]}}
    config = read(llava, "config.json")
    assert (config["image_token_index"], config["vision_config"]["pad_token_id"]) == (spare, image)


def test_a_slot_that_is_taken_over_is_no_longer_suppressed(llava, cli):
    cli("rename", llava, "<spare>", "<unused0>", "--in-place")
    update(llava, GENERATION, suppress_tokens=[1, *ids(llava, "<unused0>")])
    cli("add", llava, "<tool>", "--into", "<unused{n}>", "--in-place")
    assert read(llava, GENERATION)["suppress_tokens"] == [1]


@pytest.mark.parametrize(
    ("file", "values", "place"),
    [
        ("chat_template.json", lambda _: {"chat_template": "<spare>"}, "the processor's chat template"),
        ("adapter_config.json", lambda i: {"trainable_token_indices": [i]}, "adapter_config.json"),
        ("config.json", lambda i: {"thinker": {"audio_start_token_id": i}}, "thinker.audio_start_token_id"),
        ("preprocessor_config.json", lambda _: {"video_token": "<spare>"}, "video_token in preprocessor"),
        (GENERATION, lambda i: {"forced_bos_token_id": i}, "forced_bos_token_id"),
    ],
)
def test_a_token_that_is_relied_on_is_not_removed(file, values, place, llava, cli):
    update(llava, file, **values(*ids(llava, "<spare>")))
    assert place in cli("remove", llava, "<spare>", "--in-place", status=1).err


def test_a_marker_that_a_template_joins_is_neither_renamed_nor_removed(llava, cli):
    cli("add", llava, "<|user|>", "--special", "--in-place")
    update(llava, CONFIG, chat_template=CHATML.replace("{{ m.role }}", "{{ '<|' + m.role + '|>' }}"))
    assert "joins this name from parts" in cli("rename", llava, "<|user|>", "<u>", "--in-place", status=1).err
    assert "the chat template" in cli("remove", llava, "<|user|>", "--in-place", status=1).err


@pytest.mark.skipif(sys.platform == "win32", reason="Windows lets few users make links, and Wine makes none")
def test_named_templates_follow_whatever_their_names_and_linked_ones_too(llava, cli, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    (shared / "rag+cite é.jinja").write_text("<image>", encoding="utf-8")
    (llava / "additional_chat_templates").symlink_to(shared)
    (llava / "chat_template.json").unlink()
    (llava / "chat_template.jinja").write_text(CHATML)
    cli("rename", llava, "<image>", "<img>", "--out", tmp_path / "out")
    assert contents(tmp_path / "out")["additional_chat_templates/rag+cite é.jinja"] == b"<img>"
    assert "is a link" in cli("rename", llava, "<image>", "<img>", "--in-place", status=1).err


def test_no_fix_or_edit_of_the_tokenizers_template_overwrites_the_processors(llava, cli):
    own = read(llava, "chat_template.json")
    (llava / "chat_template.jinja").write_text(CHATML + " ")
    cli("fix", llava, "--rule", "template-conflict", "--in-place")
    assert "AutoProcessor uses its own" in cli("template", llava, CHATML, "--in-place").err
    assert read(llava, "chat_template.json") == own
    cli("template", llava, CHATML, "--processor", "--in-place")
    cli("template", llava, "A copy follows.", "--in-place")
    assert read(llava, "chat_template.json") == {"chat_template": "A copy follows."}
    cli("template", llava, "--unset", "--in-place")
    assert "chat_template.json" not in contents(llava)


def test_the_image_role_cannot_leave_the_token_that_the_template_writes(llava, cli):
    assert "would no longer take it" in cli("role", llava, "image_token", "<spare>", "--in-place", status=1).err


def test_the_length_limit_reaches_sentence_transformers(make, cli):
    write(folder := make("bert"), "sentence_bert_config.json", {"max_seq_length": 32, "do_lower_case": False})
    saved = cli("set", folder, "model_max_length", 48, "--in-place", "--json").json
    assert read(folder, "sentence_bert_config.json")["max_seq_length"] == 48
    assert saved["not_loaded"] == {"sentence_bert_config.json": "it needs sentence-transformers"}


def test_a_pad_id_waits_for_its_row(llava, cli):
    with editing(llava, "config.json") as config:
        config["text_config"] |= {"vocab_size": (rows := snapshot(llava).size), "pad_token_id": 0}
    assert "id-waits-for-rows" in cli("role", llava, "pad", "<|pad|>", "--in-place").err
    assert read(llava, "config.json")["text_config"]["pad_token_id"] == 0
    with editing(llava, "config.json") as config:
        config["text_config"]["vocab_size"] = rows + 1
    cli("role", llava, "pad", "<|pad|>", "--in-place")
    assert read(llava, "config.json")["text_config"]["pad_token_id"] == read(llava, GENERATION)["pad_token_id"] == rows


def test_the_pad_fix_prefers_a_token_that_has_a_row(llava, cli):
    cli("role", llava, "pad", "<|im_end|>", "--in-place")
    size = snapshot(llava).size
    cli("fix", llava, "--rule", "pad-equals-eos", "--in-place")
    assert snapshot(llava).roles["pad_token"] == "<|endoftext|>" and snapshot(llava).size == size


def test_stop_adds_and_takes_off_ids_but_never_the_last(llava, cli):
    end, spare = ids(llava, "<|im_end|>", "<spare>")
    cli("stop", llava, "<spare>", "<spare>", "--in-place")
    assert read(llava, GENERATION)["eos_token_id"] == [end, spare]
    assert "never stop" in cli("stop", llava, "<spare>", "<|im_end|>", "--unset", "--in-place", status=1).err
    with tokenizer_editor.open(llava) as editor:
        editor.stop("<|im_end|>", unset=True)
        assert editor.stop_ids == [spare] and editor.roles["eos"] == "<|im_end|>"


def test_a_new_generation_config_keeps_what_generate_took_from_the_models(make, cli):
    (folder := make("chat")).joinpath(GENERATION).unlink()
    update(folder, "config.json", num_beams=4)
    cli("stop", folder, "<|im_start|>", "--in-place")
    assert read(folder, GENERATION) == {
        "num_beams": 4,
        "bos_token_id": 0,
        "eos_token_id": ids(folder, "<|im_end|>", "<|im_start|>"),
    }


@pytest.mark.parametrize(
    ("name", "data", "reader"),
    [("tekken.json", b'{"vocab": []}', "mistral-common"), ("tokenizer.model", b"IQ== 0\nIg== 1\n", "tiktoken")],
)
def test_a_vocabulary_that_cannot_be_updated_is_named_and_carried(name, data, reader, llava, cli, tmp_path):
    (llava / name).write_bytes(data)
    said = cli("add", llava, "<new>", "--out", tmp_path / "out").err
    assert f"{name} holds the vocabulary" in said and reader in said and contents(tmp_path / "out")[name] == data
    (alone := tmp_path / "alone").mkdir()
    (alone / name).write_bytes(data)
    for path in (alone, alone / name):
        assert reader in cli("check", path, status=2).err


def test_a_processor_that_needs_code_is_not_run_and_not_called_loaded(llava, cli, tmp_path):
    (llava / "tokenization_mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    code = {"processor_class": "Mine", "auto_map": {"AutoProcessor": "tokenization_mine.Mine"}}
    write(llava, PROCESSOR, code)
    update(llava, "config.json", model_type="mine")
    checked = cli("check", llava, "--json").json
    assert checked["not_loaded"] == {
        "config.json": "transformers does not know this model type",
        "Mine": "it needs the folder's own code",
    }
    assert not (tmp_path / "ran").exists()


def test_stop_writes_an_id_that_generate_did_not_have(llava, cli):
    write(llava, GENERATION, {"max_length": 9})
    cli("stop", llava, "<|im_end|>", "--in-place")
    assert [read(llava, GENERATION)["eos_token_id"]] == ids(llava, "<|im_end|>")


def test_stop_is_refused_for_a_model_that_does_not_generate(make, cli):
    assert "does not generate" in cli("stop", make("ctc"), "a", "--in-place", status=1).err


def test_a_prompt_follows_a_plain_word_and_a_path_follows_nothing(llava, cli):
    cli("add", llava, "QUERY", "--in-place")
    write(llava, "config_sentence_transformers.json", {"prompts": {"query": "QUERY QUERYING: "}})
    write(llava, "adapter_config.json", adapter := {"base_model_name_or_path": "/runs/with-<spare>"})
    cli("rename", llava, "QUERY", "ASK", "--in-place")
    cli("remove", llava, "<spare>", "--in-place")
    assert read(llava, "config_sentence_transformers.json")["prompts"] == {"query": "ASK QUERYING: "}
    assert read(llava, "adapter_config.json") == adapter


def test_a_processors_template_with_a_syntax_error_is_not_saved(llava, cli):
    assert "template-fails" in cli("template", llava, "{% if %}", "--processor", "--in-place", status=1).err


def test_a_processor_that_loads_a_second_model_is_not_called_loaded(llava, cli, tmp_path):
    second = {"audio_tokenizer_class": "DacModel", "audio_tokenizer_name_or_path": str(tmp_path / "none")}
    update(llava, PROCESSOR, audio_tokenizer=second)
    assert cli("check", llava, "--json").json["not_loaded"] == {"LlavaProcessor": "it loads a second model"}


def test_a_config_with_no_size_has_its_classs_rows(make, cli):
    write(folder := make("chat"), "config.json", {"model_type": "vits", "pad_token_id": 0})
    assert "id-waits-for-rows" in cli("role", folder, "pad", "<|im_start|>", "--in-place").err
    assert read(folder, "config.json")["pad_token_id"] == 0
