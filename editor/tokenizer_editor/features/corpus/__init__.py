"""Reading a user's texts, measuring a tokenizer on them, learning edits from them, and auditing them for training."""

TEXT_HELP = "a corpus: text with one document a line, JSON, JSONL, CSV or Parquet, or a folder or pattern; repeatable"
FIELD_HELP = "the key or column that holds the text; repeatable"
DATA_HELP = "a dataset of chats, prompts with answers, preferences or texts, in any form of a corpus; repeatable"
ENTRIES_HELP = "how many ids it is to have in all, with its special tokens"
