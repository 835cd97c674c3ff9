"""Turn a SmolLM2 or SmolLM3 safetensors model into a quantised GGUF file, a slice of a tensor at a time."""

import json
import math
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

_Type = gguf.GGMLQuantizationType
_STORED = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_ROWS_AT_ONCE = 256
# Four bits cost a model below this many weights too much of the little that it knows, and it is fast anyway.
_LARGE_MODEL = 1_000_000_000


@dataclass(frozen=True)
class _Tensor:
    file: Path
    offset: int
    stored: str
    shape: tuple[int, ...]

    def read(self, first_row: int, rows: int) -> NDArray[np.float32]:
        width, dtype = self.shape[-1], np.dtype(_STORED[self.stored])
        raw = np.fromfile(self.file, dtype, rows * width, offset=self.offset + first_row * width * dtype.itemsize)
        if self.stored == "BF16":  # numpy has no bfloat16, which is the upper half of a float32
            raw = np.left_shift(raw.astype(np.uint32), 16).view(np.float32)
        return raw.astype(np.float32, copy=False).reshape(rows, width)


def convert(folder: Path, target: Path) -> None:
    """Write the model in `folder` to `target`. Another family would come out garbled, so `weights` offers none."""
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    config["head_dim"] = config["hidden_size"] // config["num_attention_heads"]
    writer, tensors = _describe(config), _tensors(folder, config)
    _describe_tokenizer(writer, folder, config)
    total = sum(math.prod(tensor.shape) for tensor in tensors.values())
    kinds = {name: _kind(name, tensor, total) for name, tensor in tensors.items()}
    for name, tensor in tensors.items():
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kinds[name]))
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, kinds[name])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    with closing(writer):
        writer.write_header_to_file(target)
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, tensor in tensors.items():
            data = _quantised(tensor, kinds[name])
            if name.endswith(("attn_q.weight", "attn_k.weight")):
                # transformers rotates the two halves of a head against each other; llama.cpp rotates neighbours.
                data = data.reshape(-1, 2, config["head_dim"] // 2, data.shape[-1]).swapaxes(1, 2).reshape(data.shape)
            writer.write_tensor_data(data)


def _describe(config: dict[str, Any]) -> gguf.GGUFWriter:
    writer = gguf.GGUFWriter(None, config["model_type"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(config["head_dim"])
    writer.add_value_length(config["head_dim"])
    writer.add_rope_dimension_count(config["head_dim"])
    writer.add_rope_freq_base(float(config.get("rope_parameters", config)["rope_theta"]))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    return writer


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    size, tokenizer = config["vocab_size"], json.loads((folder / "tokenizer.json").read_bytes())
    # Ids that the tokenizer leaves unused still have a row of weights.
    tokens, kinds = [f"[PAD{number}]" for number in range(size)], [gguf.TokenType.UNUSED] * size
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number], kinds[number] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    special = gguf.SpecialVocab(folder, load_merges=True, n_vocab=size)
    special.add_special_token.setdefault("bos", False)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe" if config["model_type"] == "smollm3" else "smollm")  # how text is split
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    special.add_to_gguf(writer, quiet=True)


def _tensors(folder: Path, config: dict[str, Any]) -> dict[str, _Tensor]:
    """Where each tensor lies, by its GGUF name."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors: dict[str, _Tensor] = {}
    for file in sorted(folder.glob("model*.safetensors")):
        with file.open("rb") as stream:
            length = int.from_bytes(stream.read(8), "little")
            header: dict[str, Any] = json.loads(stream.read(length))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            tensor = _Tensor(file, 8 + length + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"]))
            tensors[str(names.get_name(name, try_suffixes=(".weight",)))] = tensor
    return tensors


def _kind(name: str, tensor: _Tensor, weights: int) -> gguf.GGMLQuantizationType:
    if len(tensor.shape) == 1:
        return _Type.F32
    return _Type.Q4_0 if weights >= _LARGE_MODEL and name.startswith("blk.") else _Type.Q8_0


def _quantised(tensor: _Tensor, kind: gguf.GGMLQuantizationType) -> NDArray[Any]:
    rows = math.prod(tensor.shape[:-1])
    slices = (tensor.read(first, min(_ROWS_AT_ONCE, rows - first)) for first in range(0, rows, _ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(values, kind) for values in slices])
