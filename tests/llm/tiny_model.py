"""A generated Granite or Llama model of a few hundred kilobytes, and what its next token should be."""

import json

import numpy as np
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

WIDTH, HEADS, KEY_HEADS = 128, 4, 2
HEAD = WIDTH // HEADS
TEMPLATE = (
    "{% for m in messages %}<|turn|>{{ m['role'] }}: {{ m['content'] }}\n{% endfor %}<|turn|>assistant:"
)
MULTIPLIERS = {
    "attention_multiplier": 0.3,
    "embedding_multiplier": 3.0,
    "residual_multiplier": 0.6,
    "logits_scaling": 2.0,
}


class TinyModel:
    def __init__(self, kind="granite"):
        self.tokenizer = Tokenizer(models.BPE())
        byte_level = pre_tokenizers.ByteLevel(add_prefix_space=False)
        with_digits = pre_tokenizers.Sequence([pre_tokenizers.Digits(individual_digits=True), byte_level])
        self.tokenizer.pre_tokenizer = byte_level
        trainer = trainers.BpeTrainer(
            special_tokens=["<|end|>", "<|turn|>"],
            initial_alphabet=byte_level.alphabet(),
            show_progress=False,
        )
        self.tokenizer.train_from_iterator(["the sky is blue, order  12345 退款"], trainer)
        self.tokenizer.pre_tokenizer = byte_level if kind == "granite" else with_digits
        size = self.tokenizer.get_vocab_size()
        self.config = {
            "model_type": kind, "vocab_size": size, "hidden_size": WIDTH, "intermediate_size": WIDTH,
            "num_hidden_layers": 1, "num_attention_heads": HEADS, "num_key_value_heads": KEY_HEADS,
            "max_position_embeddings": 8192, "rms_norm_eps": 1e-5, "rope_theta": 500.0,
            **(MULTIPLIERS if kind == "granite" else {}),
        }  # fmt: skip
        rows = {"self_attn.q": WIDTH, "self_attn.k": KEY_HEADS * HEAD, "self_attn.v": KEY_HEADS * HEAD}
        rows |= dict.fromkeys(["self_attn.o", "mlp.gate", "mlp.up", "mlp.down"], WIDTH)
        shapes = {f"layers.0.{name}_proj": (count, WIDTH) for name, count in rows.items()}
        shapes["embed_tokens"] = (size, WIDTH)
        chance = np.random.default_rng(0)
        self.weights = {name: chance.normal(0, 0.1, shape).astype("f4") for name, shape in shapes.items()}
        for name in ("norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"):
            self.weights[name] = chance.normal(1, 0.1, WIDTH).astype("f4")

    def files(self, added=None):
        header, data = {}, b""
        parts = {f"model.{name}.weight": weights for name, weights in self.weights.items()}
        for name, weights in (parts | (added or {})).items():
            bfloat = (weights.view("<u4") >> 16).astype("<u2").tobytes()
            offsets = [len(data), len(data) + len(bfloat)]
            header[name] = {
                "dtype": "BF16",
                "shape": weights.shape,
                "data_offsets": offsets,
            }
            data += bfloat
        encoded = json.dumps(header).encode()
        return {
            "config.json": json.dumps(self.config).encode(),
            "tokenizer.json": self.tokenizer.to_str().encode(),
            "tokenizer_config.json": json.dumps({"chat_template": TEMPLATE, "eos_token": "<|end|>"}).encode(),
            "model.safetensors": len(encoded).to_bytes(8, "little") + encoded + data,
        }

    def save(self, folder):
        folder.mkdir(parents=True)
        for name, content in self.files().items():
            (folder / name).write_bytes(content)
        return folder

    def next_logprobs(self, text):
        """The architecture's arithmetic, on weights in their original order."""
        ids = self.tokenizer.encode(text).ids
        setting = self.config.get

        def norm(x, name):
            return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * self.weights[name]

        def project(x, name):
            return x @ self.weights[f"layers.0.{name}_proj"].T

        def heads(x):
            split = x.reshape(len(ids), -1, HEAD)
            return split.repeat(HEADS // split.shape[1], axis=1)

        def rotate(x):
            angles = np.arange(len(ids))[:, None, None] * setting("rope_theta") ** (
                -np.arange(0, HEAD, 2) / HEAD
            )
            turned = (x[..., : HEAD // 2] + 1j * x[..., HEAD // 2 :]) * np.exp(1j * angles)
            return np.concatenate([turned.real, turned.imag], -1)

        x = self.weights["embed_tokens"][ids] * setting("embedding_multiplier", 1)
        query, key, value = (
            heads(project(norm(x, "layers.0.input_layernorm"), f"self_attn.{n}")) for n in "qkv"
        )
        scores = np.exp(
            (rotate(query)[-1] * rotate(key)).sum(-1) * setting("attention_multiplier", HEAD**-0.5)
        )
        attended = ((scores / scores.sum(0))[..., None] * value).sum(0).ravel()
        x = x[-1] + project(attended, "self_attn.o") * setting("residual_multiplier", 1)
        inner = norm(x, "layers.0.post_attention_layernorm")
        gate = project(inner, "mlp.gate")
        x = x + project(gate / (1 + np.exp(-gate)) * project(inner, "mlp.up"), "mlp.down") * setting(
            "residual_multiplier", 1
        )
        logits = self.weights["embed_tokens"] @ norm(x, "norm") / setting("logits_scaling", 1)
        return logits - np.log(np.exp(logits).sum())
