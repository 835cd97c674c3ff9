import json

import gguf
import numpy as np
import pytest
from safetensors.numpy import save_file
from tiny_llama import HEADS, WIDTH, write_tiny_llama

from counterpoint.debate.errors import InputError
from counterpoint.models.local.conversion import check, convert


def converted(folder):
    convert(folder, folder / "out.gguf", lambda done, total: None)
    tensors = gguf.GGUFReader(folder / "out.gguf").tensors
    return {tensor.name: gguf.dequantize(tensor.data, tensor.tensor_type) for tensor in tensors}


def test_weights_survive_and_the_halves_of_each_head_are_interleaved(tmp_path):
    before, after = write_tiny_llama(tmp_path), converted(tmp_path)
    np.testing.assert_allclose(after["output.weight"], before["lm_head.weight"], atol=0.01)
    np.testing.assert_array_equal(after["output_norm.weight"], before["model.norm.weight"])
    size = WIDTH // HEADS
    for name in "qk":
        original = before[f"model.layers.0.self_attn.{name}_proj.weight"]
        order = [row // size * size + row % size // 2 + row % 2 * size // 2 for row in range(len(original))]
        np.testing.assert_allclose(after[f"blk.0.attn_{name}.weight"], original[order], atol=0.01)


def test_shards_are_joined_and_a_missing_one_is_noticed(tmp_path):
    tensors = list(write_tiny_llama(tmp_path).items())
    (tmp_path / "model.safetensors").unlink()
    save_file(dict(tensors[:5]), tmp_path / "model-00001-of-00002.safetensors")
    with pytest.raises(InputError, match="5 of 12 tensors"):
        converted(tmp_path)
    save_file(dict(tensors[5:]), tmp_path / "model-00002-of-00002.safetensors")
    assert len(converted(tmp_path)) == 12


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "qwen2"}, "qwen2"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "rope_scaling"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "rope_scaling"),
        ({"attention_bias": True}, "attention_bias"),
        ({"model_type": "smollm3", "no_rope_layers": [0]}, "no_rope_layers"),
        ({"use_sliding_window": True}, "use_sliding_window"),
        ({"hidden_act": "gelu"}, "activation"),
    ],
)
def test_another_architecture_is_refused(tmp_path, config, cause):
    write_tiny_llama(tmp_path, **config)
    with pytest.raises(InputError, match=f"Cannot convert a/b: .*{cause}.*GGUF"):
        check(tmp_path, "a/b")


@pytest.mark.parametrize("change", [{"pre_tokenizer": {"type": "Metaspace"}}, {"normalizer": {"type": "NFC"}}])
def test_another_tokenizer_is_refused(tmp_path, change):
    write_tiny_llama(tmp_path)
    file = tmp_path / "tokenizer.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | change))
    with pytest.raises(InputError, match="tokenizer"):
        check(tmp_path, "a/b")


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"])
@pytest.mark.parametrize("keep", [0, 20, -10])
def test_a_file_cut_short_is_an_input_error(tmp_path, name, keep):
    write_tiny_llama(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:keep])
    with pytest.raises(InputError, match="damaged"):
        converted(tmp_path)
