"""A Llama model with random weights, small enough to convert and load in an instant."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

WIDTH, HEADS, KV_HEADS, VOCABULARY, WINDOW = 64, 4, 2, 288, 512
SMOLLM3 = {"model_type": "smollm3", "no_rope_layers": [1]}
SMOLLM3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def write_tiny_llama(folder, **config):
    """Write the model as transformers would, and return its tensors."""
    folder.mkdir(parents=True, exist_ok=True)
    is_smollm3 = config.get("model_type") == "smollm3"
    tokenizer = Tokenizer(models.BPE(ignore_merges=is_smollm3))
    split = pre_tokenizers.Split(Regex(SMOLLM3_SPLIT), "isolated") if is_smollm3 else pre_tokenizers.Digits(True)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [split, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not is_smollm3)]
    )
    trainer = trainers.BpeTrainer(
        special_tokens=["<|im_end|>"], initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator(["the plan 1234"], trainer)
    tokenizer.save(str(folder / "tokenizer.json"))
    template = "{% for message in messages %}{{ message['content'] }}{% endfor %}"
    template += "{% if enable_thinking is not defined or enable_thinking %}<think>{% endif %}" if is_smollm3 else ""
    (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": "<|im_end|>", "chat_template": template}))
    defaults = {
        "model_type": "llama",
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": HEADS,
        "num_key_value_heads": KV_HEADS,
        "num_hidden_layers": 1,
        "max_position_embeddings": WINDOW,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10_000,
        "vocab_size": VOCABULARY,
    }
    (folder / "config.json").write_text(json.dumps(defaults | config))
    layer = {f"mlp.{name}_proj": (WIDTH, WIDTH) for name in ("gate", "up", "down")}
    layer |= {f"self_attn.{name}_proj": (WIDTH, WIDTH) for name in "qo"}
    layer |= {f"self_attn.{name}_proj": (WIDTH * KV_HEADS // HEADS, WIDTH) for name in "kv"}
    layer |= {"input_layernorm": (WIDTH,), "post_attention_layernorm": (WIDTH,)}
    shapes = {f"model.layers.0.{name}": shape for name, shape in layer.items()}
    shapes |= {"model.embed_tokens": (VOCABULARY, WIDTH), "lm_head": (VOCABULARY, WIDTH), "model.norm": (WIDTH,)}
    random = np.random.default_rng(0)
    tensors = {f"{name}.weight": random.uniform(-1, 1, shape).astype(np.float16) for name, shape in shapes.items()}
    save_file(tensors, folder / "model.safetensors")
    return tensors
