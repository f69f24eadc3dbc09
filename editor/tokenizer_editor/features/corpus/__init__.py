"""Reading a user's texts, measuring a tokenizer on them, and learning edits from them."""

TEXT_HELP = "a corpus: text with one document a line, JSONL, CSV or Parquet; repeatable"
FIELD_HELP = "the key or column that holds the text"
