"""The protocol against llama.cpp's server on loopback, with a real model that is too small to be right often."""

import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest

import shop
import sortal

pytestmark = pytest.mark.slow
MODEL, KEY = "HuggingFaceTB/SmolLM2-135M-Instruct", "made-up-key-for-this-test"


def write_gguf(folder, path):
    """The model is published as safetensors, and llama.cpp reads GGUF."""
    gguf = pytest.importorskip("gguf")
    from safetensors.torch import load_file

    config, tokenizer = (json.loads((folder / f"{name}.json").read_bytes()) for name in ("config", "tokenizer"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokens, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(tokens, key=tokens.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the two halves of each rotary head.
            tensor = tensor.unflatten(0, (count, 2, -1)).transpose(1, 2).flatten(0, 2)
        values = tensor.half() if tensor.ndim > 1 else tensor.float()
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    if not (program := shutil.which(os.environ.get("SORTAL_LLAMA_SERVER", "llama-server"))):
        pytest.skip("llama-server is not on the PATH, nor named by SORTAL_LLAMA_SERVER")
    folder = pytest.importorskip("huggingface_hub").snapshot_download(
        MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"]
    )
    write_gguf(Path(folder), weights := tmp_path_factory.mktemp("llama") / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} -c 4096 -n 200 -np 1 -t 1 --temp 0 --repeat-penalty 1.2"
    with subprocess.Popen([program, "-m", weights, *options.split()]) as process:
        try:
            while not is_ready(f"http://127.0.0.1:{port}/health"):
                assert process.poll() is None
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()
            weights.unlink()


def is_ready(address):
    try:
        return httpx.get(address, trust_env=False).is_success
    except httpx.TransportError:
        return False


def test_consult(url, tmp_path, shop_model, monkeypatch):
    shop_model.classify(["cappuccino", "armchair"], output=(coded := tmp_path / "coded.csv"))
    options = {"llm": "smollm2", "url": url, "output": tmp_path / "out.csv", "sure": 1}
    with pytest.raises(sortal.InputError, match="refused access"):
        sortal.consult(coded, shop_model, **options)
    monkeypatch.setenv("SORTAL_LLM_KEY", KEY)
    first, again = (sortal.consult(coded, shop_model, **options).summary for _ in range(2))
    assert (first["llm_rows"], again["llm_rows"]) == (2, 2)
    assert first["tokens"] > again["tokens"] == 0
    assert set(sortal.export(coded)["sortal_code"].to_pylist()) <= {*shop.TAXONOMY.codes.to_pylist(), None}


def test_synonyms(url, tmp_path, monkeypatch):
    monkeypatch.setenv("SORTAL_LLM_KEY", KEY)
    tree = sortal.Taxonomy.flat(["Furniture"])
    catalogue = sortal.synonyms(tree, llm="smollm2", url=url, names=3, store=tmp_path / "replies.sqlite")
    assert set(catalogue["label"].to_pylist()) == {"Furniture"}
    assert len(catalogue) <= 3
