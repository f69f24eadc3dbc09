// What transformers.js makes of a folder: node js_judge.mjs PACKAGES FOLDER TEXT
import { createRequire } from "node:module";

const [packages, folder, text] = process.argv.slice(2);
const { AutoTokenizer, env } = createRequire(`${packages}/`)("@huggingface/transformers");
env.allowRemoteModels = false;

async function orNull(work) {
  try {
    return await work();
  } catch {
    return null;
  }
}

const tokenizer = await orNull(() => AutoTokenizer.from_pretrained(folder, { local_files_only: true }));
const ids = await orNull(() => tokenizer.encode(text));
const chat = await orNull(() => tokenizer.apply_chat_template([{ role: "user", content: text }], { tokenize: false }));
console.log(JSON.stringify({ ids, chat }));
