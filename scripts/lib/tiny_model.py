"""usage: tiny_model.py OUT.gguf

Writes a model for llama-server that has SmolLM2's tokenizer and almost no weights. It counts tokens as a real one does,
in a fraction of the time, and always answers with one letter. A random token may be half of a character, on which the
server fails.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

WIDTH = 32
ANSWER = "a"


def add_tokenizer(model: gguf.GGUFWriter) -> list[str]:
    """Returns the tokens."""
    file = Path(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json"))
    tokenizer = json.loads(file.read_text(encoding="utf-8"))
    numbers: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(numbers, key=numbers.__getitem__)
    controls = {added["content"] for added in tokenizer["added_tokens"]}
    model.add_tokenizer_model("gpt2")
    model.add_tokenizer_pre("smollm")
    model.add_token_list(tokens)
    model.add_token_types([gguf.TokenType.CONTROL if it in controls else gguf.TokenType.NORMAL for it in tokens])
    model.add_token_merges(tokenizer["model"]["merges"])
    model.add_eos_token_id(numbers["<|im_end|>"])
    model.add_add_bos_token(False)
    return tokens


def add_one_layer(model: gguf.GGUFWriter, tokens: list[str]) -> None:
    model.add_context_length(131_072)
    model.add_block_count(1)
    model.add_head_count(1)
    model.add_embedding_length(WIDTH)
    model.add_feed_forward_length(WIDTH)
    model.add_layer_norm_rms_eps(1e-5)
    # The layer adds nothing and all tokens point one way, so the longest is always by far the likeliest.
    embeddings = np.ones((len(tokens), WIDTH), np.float32)
    embeddings[tokens.index(ANSWER)] = 2
    model.add_tensor("token_embd.weight", embeddings)
    for part in ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"]:
        model.add_tensor(f"{part}.weight", np.ones(WIDTH, np.float32))
    for part in ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]:
        model.add_tensor(f"blk.0.{part}.weight", np.zeros((WIDTH, WIDTH), np.float32))


def main() -> None:
    model = gguf.GGUFWriter(sys.argv[1], "llama")
    add_one_layer(model, add_tokenizer(model))
    model.write_header_to_file()
    model.write_kv_data_to_file()
    model.write_tensors_to_file()
    model.close()


if __name__ == "__main__":
    main()
