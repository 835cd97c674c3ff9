import gguf
import numpy as np
from safetensors.numpy import save_file
from tiny_llama import HEADS, WIDTH, write_tiny_llama

from counterpoint.models.local.conversion import convert


def converted(folder):
    convert(folder, folder / "out.gguf")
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


def test_shards_are_joined(tmp_path):
    tensors = list(write_tiny_llama(tmp_path).items())
    (tmp_path / "model.safetensors").unlink()
    save_file(dict(tensors[:5]), tmp_path / "model-00001-of-00002.safetensors")
    save_file(dict(tensors[5:]), tmp_path / "model-00002-of-00002.safetensors")
    assert len(converted(tmp_path)) == 12
