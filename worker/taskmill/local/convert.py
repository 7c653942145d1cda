"""This module converts a SmolLM2 or SmolLM3 checkpoint to a quantized GGUF file."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from numpy.typing import NDArray

DESCRIPTION_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
WEIGHTS_FILE = "model.safetensors"

_TEMPLATE_FILE = "chat_template.jinja"
_Quant = gguf.GGMLQuantizationType
_ROWS_AT_ONCE = 2048  # bounds the float32 copy of a large tensor


class _Family(NamedTuple):
    """What differs between the kinds of checkpoint that can be converted."""

    vocabulary_size: int
    pre_tokenizer: str  # llama.cpp's name for the way that text is split before merging
    files: tuple[str, ...]  # those that are needed beside the description files


# The key is the checkpoint's `model_type`, which is also llama.cpp's name for the architecture.
_FAMILIES = {
    "llama": _Family(49152, "smollm", (WEIGHTS_FILE,)),
    "smollm3": _Family(
        128256,
        "llama-bpe",
        (_TEMPLATE_FILE, "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
    ),
}


def files_needed(checkpoint: Path) -> tuple[str, ...]:
    """Return the other files that the described checkpoint needs, or none if it is unsupported."""
    config = _read_json(checkpoint / "config.json")
    family = _FAMILIES.get(config.get("model_type"))
    if family is None or config.get("torch_dtype") != "bfloat16":
        return ()
    return family.files if config.get("vocab_size") == family.vocabulary_size else ()


def convert(checkpoint: Path, target: Path, advance: Callable[[float], object]) -> None:
    """Convert the checkpoint to the file `target`, which appears only once it is whole.

    `advance` is called with the share that is done.
    """
    config = _read_json(checkpoint / "config.json")
    partial = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, config["model_type"])
    try:
        _describe_model(writer, config)
        _describe_tokenizer(writer, checkpoint, config)
        _add_tensors(writer, checkpoint, config, advance)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        partial.replace(target)
    finally:
        writer.close()
        partial.unlink(missing_ok=True)


def _read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    ids |= {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    types = {
        token["content"]: gguf.TokenType.CONTROL
        if token["special"]
        else gguf.TokenType.USER_DEFINED
        for token in tokenizer["added_tokens"]
    }
    tokens = sorted(ids, key=ids.__getitem__)
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_FAMILIES[config["model_type"]].pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([types.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    template = _read_json(checkpoint / "tokenizer_config.json").get("chat_template")
    writer.add_chat_template(template or (checkpoint / _TEMPLATE_FILE).read_text(encoding="utf-8"))


def _add_tensors(
    writer: gguf.GGUFWriter,
    checkpoint: Path,
    config: dict[str, Any],
    advance: Callable[[float], object],
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    tensors: dict[str, NDArray[np.uint16]] = {}
    for path in sorted(checkpoint.glob("*.safetensors")):
        tensors |= _map_bfloat16(path)
    for done, (source_name, bits) in enumerate(tensors.items(), start=1):
        name = names.get_name(source_name, try_suffixes=(".weight",))
        if name is None:
            raise ValueError(f"tensor {source_name} is not part of the Llama architecture")
        if head_count := heads.get(source_name.split(".")[-2]):
            bits = _rotary_order(bits, head_count)
        if bits.ndim == 1:
            writer.add_tensor(name, _to_float32(bits))
        else:
            # The embedding table is the output layer too, where 4 bits cost the most accuracy.
            kind = _Quant.Q8_0 if name == "token_embd.weight" else _Quant.Q4_0
            writer.add_tensor(name, _quantize(bits, kind), raw_dtype=kind)
        advance(done / len(tensors))


def _map_bfloat16(path: Path) -> dict[str, NDArray[np.uint16]]:
    """Return each tensor of a safetensors file as memory-mapped raw bits.

    NumPy has no bfloat16, so the safetensors library can't load these tensors.
    """
    with path.open("rb") as file:
        header_bytes = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(min(header_bytes, 10**7)))
    header.pop("__metadata__", None)
    data = np.memmap(path, dtype=np.uint8, mode="r", offset=8 + header_bytes)
    tensors = {}
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"tensor {name} is {entry['dtype']}, not bfloat16")
        start, end = entry["data_offsets"]
        tensors[name] = np.asarray(data[start:end]).view(np.uint16).reshape(entry["shape"])
    return tensors


def _rotary_order(bits: NDArray[np.uint16], head_count: int) -> NDArray[np.uint16]:
    """Interleave the two halves of each head's rows, as llama.cpp rotates neighbouring pairs."""
    halves = bits.reshape(head_count, 2, -1, bits.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(bits.shape)


def _to_float32(bits: NDArray[np.uint16]) -> NDArray[np.float32]:
    return (bits.astype(np.uint32) << 16).view(np.float32)


def _quantize(bits: NDArray[np.uint16], kind: _Quant) -> NDArray[np.uint8]:
    blocks = (bits[row : row + _ROWS_AT_ONCE] for row in range(0, len(bits), _ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(_to_float32(block), kind) for block in blocks])
