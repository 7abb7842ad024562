"""llama.cpp's server on loopback, with a small chat model from Hugging Face."""

import json
import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import gguf
import httpx
import numpy
import safetensors
from huggingface_hub import hf_hub_download

from tests.support.deployment import eventually, free_port, programs

MODEL = os.environ.get("CHAT_MODEL", "HuggingFaceTB/SmolLM2-360M-Instruct")  # or another size of it


def _read(name):
    return Path(hf_hub_download(MODEL, name)).read_bytes()


def _convert(path):
    """To GGUF at 8 bits. llama.cpp's own script needs PyTorch, which is larger than all the rest."""
    config, chat, words = (json.loads(_read(f"{name}.json")) for name in ("config", "tokenizer_config", "tokenizer"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary, marks = words["model"]["vocab"], {added["content"] for added in words["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in marks else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in words["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in safetensors.deserialize(_read("model.safetensors")):
        halves = numpy.frombuffer(tensor["data"], numpy.uint16)  # bfloat16 is the upper half of a float
        weights = (halves.astype(numpy.uint32) << 16).view(numpy.float32).reshape(tensor["shape"])
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbouring rows, and not halves
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def llama_server(folder):
    """Yields its URL."""
    _convert(weights := folder / "model.gguf")
    url = f"http://127.0.0.1:{(port := free_port())}"
    program = programs("llama.cpp", ["llama.cpp * cpu*"]) / "llama-server"
    options = f"--port {port} --threads 1 --parallel 1 --ctx-size 2048 --temp 0".split()
    with (folder / "llama.log").open("w") as log:
        server = subprocess.Popen(
            [program, "--model", weights, *options], stdout=log, stderr=log, start_new_session=True
        )

    def is_ready():
        assert server.poll() is None, (folder / "llama.log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health", verify=False, trust_env=False).is_success

    try:
        eventually(is_ready)
        yield f"{url}/v1"
    finally:
        server.kill()
        server.wait()
