"""Turn a Llama or SmolLM3 safetensors model into a quantised GGUF file, a slice of a tensor at a time."""

import json
import math
from collections.abc import Callable, Generator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from ...debate.errors import InputError

_Type = gguf.GGMLQuantizationType
_STORED = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_ROWS_AT_ONCE = 256
# Four bits cost a model below this many weights too much of the little that it knows, and it is fast anyway.
_LARGE_MODEL = 1_000_000_000
# transformers and llama.cpp use the same names for these.
_ARCHITECTURES = ("llama", "smollm3")
# llama.cpp takes it for granted that every fourth layer of a SmolLM3 has no position encoding.
_NO_ROPE_INTERVAL = 4
_LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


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


def check(folder: Path, name: str) -> None:
    """Refuse a model that would not convert correctly. Reads no weights, so it can run before they are downloaded."""
    with _reading(folder, name):
        _describe(folder)


def convert(folder: Path, target: Path, progress: Callable[[int, int], None]) -> None:
    """Write the model in `folder` to `target`, telling `progress` how many of its weights are done."""
    with _reading(folder, str(folder)):
        writer, config = _describe(folder)
        tensors = _tensors(folder, config)
    done, total = 0, sum(math.prod(tensor.shape) for tensor in tensors.values())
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
            done += math.prod(tensor.shape)
            progress(done, total)


@contextmanager
def _reading(folder: Path, name: str) -> Generator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot convert {name}: {error}. Use a GGUF build of this model instead.") from None
    except (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise InputError(
            f"The model in {folder} is incomplete or damaged ({type(error).__name__}: {error}). Download it again."
        ) from error


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise InputError(otherwise)


def _describe(folder: Path) -> tuple[gguf.GGUFWriter, dict[str, Any]]:
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    architecture = str(config.get("model_type"))
    _require(architecture in _ARCHITECTURES, f"its architecture is {architecture}, not {' or '.join(_ARCHITECTURES)}")
    for feature in ("rope_scaling", "attention_bias", "mlp_bias", "quantization_config", "use_sliding_window"):
        _require(not config.get(feature), f"it uses {feature}")
    if architecture == "smollm3":
        usual = [int((layer + 1) % _NO_ROPE_INTERVAL != 0) for layer in range(config["num_hidden_layers"])]
        _require(config.get("no_rope_layers") == usual, "its no_rope_layers are not every fourth layer")
    rope: dict[str, Any] = config.get("rope_parameters") or {}
    _require(rope.get("rope_type", "default") == "default", "it uses rope_scaling")
    _require(config.get("hidden_act", "silu") == "silu", "its activation is not silu")
    heads = config["num_attention_heads"]
    config["head_dim"] = config.get("head_dim") or config["hidden_size"] // heads

    writer = gguf.GGUFWriter(None, architecture)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(config["head_dim"])
    writer.add_value_length(config["head_dim"])
    writer.add_rope_dimension_count(config["head_dim"])
    writer.add_rope_freq_base(float(rope.get("rope_theta") or config.get("rope_theta") or 10_000))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    _describe_tokenizer(writer, folder, config["vocab_size"])
    return writer, config


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    _require((folder / "tokenizer.json").exists(), "it has no tokenizer.json")
    tokenizer: dict[str, Any] = json.loads((folder / "tokenizer.json").read_bytes())
    splitter = _splitter(tokenizer)
    _require(splitter, "its tokenizer is not of the SmolLM2 or SmolLM3 kind")
    # Ids that the tokenizer leaves unused still have a row of weights.
    tokens, kinds = [f"[PAD{number}]" for number in range(size)], [gguf.TokenType.UNUSED] * size
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number], kinds[number] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        _require(not any(map(added.get, ("lstrip", "rstrip", "single_word"))), "its added tokens depend on spacing")
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    special = gguf.SpecialVocab(folder, load_merges=True, n_vocab=size)
    _require(special.chat_template, "it has no chat template, so it is not an instruction-tuned model")
    special.add_special_token.setdefault("bos", False)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(str(splitter))
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    special.add_to_gguf(writer, quiet=True)


def _splitter(tokenizer: dict[str, Any]) -> str | None:
    """llama.cpp's name for this tokenizer's way of splitting text. The wrong one would garble prompts silently."""
    model: dict[str, Any] = tokenizer["model"]
    options = ("byte_fallback", "continuing_subword_prefix", "end_of_word_suffix")
    if model["type"] != "BPE" or tokenizer.get("normalizer") or any(map(model.get, options)):
        return None
    match tokenizer.get("pre_tokenizer"):
        case {
            "pretokenizers": [
                {"type": "Digits", "individual_digits": True},
                {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True},
            ]
        } if not model.get("ignore_merges"):
            return "smollm"
        case {
            "pretokenizers": [
                {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False},
                {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
            ]
        } if pattern == _LLAMA3_SPLIT:
            return "llama-bpe" if model.get("ignore_merges") else "smaug-bpe"
        case _:
            return None


def _tensors(folder: Path, config: dict[str, Any]) -> dict[str, _Tensor]:
    """Where each tensor lies, by its GGUF name."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors: dict[str, _Tensor] = {}
    for file in sorted(folder.glob("model*.safetensors")):
        with file.open("rb") as stream:
            start = 8 + int.from_bytes(stream.read(8), "little")
            if start > file.stat().st_size:
                raise ValueError(f"{file.name} is not a whole safetensors file")
            header: dict[str, Any] = json.loads(stream.read(start - 8))
        for name, entry in header.items():
            if name == "__metadata__" or name.endswith("rotary_emb.inv_freq"):
                continue
            known = names.get_name(name, try_suffixes=(".weight",))
            _require(known, f"it has an unknown tensor, {name}")
            _require(entry["dtype"] in _STORED, f"{name} is stored as {entry['dtype']}")
            tensor = _Tensor(file, start + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"]))
            size = math.prod(tensor.shape) * np.dtype(_STORED[tensor.stored]).itemsize
            if tensor.offset + size > file.stat().st_size:
                raise ValueError(f"{file.name} is cut short")
            tensors[str(known)] = tensor
    if config.get("tie_word_embeddings"):
        tensors.pop("output.weight", None)
    # Nine a layer, the embeddings, the last norm and, unless it is the embeddings again, the output.
    expected = 9 * config["num_hidden_layers"] + (2 if config.get("tie_word_embeddings") else 3)
    if len(tensors) != expected:
        raise ValueError(f"it has {len(tensors)} of {expected} tensors")
    return tensors


def _kind(name: str, tensor: _Tensor, weights: int) -> gguf.GGMLQuantizationType:
    if len(tensor.shape) == 1 or tensor.shape[-1] % gguf.GGML_QUANT_SIZES[_Type.Q4_0][0]:
        return _Type.F32
    return _Type.Q4_0 if weights >= _LARGE_MODEL and name.startswith("blk.") else _Type.Q8_0


def _quantised(tensor: _Tensor, kind: gguf.GGMLQuantizationType) -> NDArray[Any]:
    rows = math.prod(tensor.shape[:-1])
    slices = (tensor.read(first, min(_ROWS_AT_ONCE, rows - first)) for first in range(0, rows, _ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(values, kind) for values in slices])
