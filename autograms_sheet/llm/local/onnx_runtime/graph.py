"""The arithmetic of a Granite or Llama model, as an ONNX graph over the weights' own file.

It takes the embeddings of new tokens, adds their keys and values to those that it is given, and gives
the logits that follow each `wanted` token.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from autograms_sheet.llm.local.onnx_runtime.weights import BLOCK, Weights, mixer

_MICROSOFT = "com.microsoft"
# MatMulNBits then rounds its input to 8 bits too, as llama.cpp does, and multiplies whole numbers.
_WHOLE_NUMBERS = 4


def cache_names(layers: int) -> list[str]:
    """Each is an input, and with `.new` after it an output."""
    return [f"{kind}.{layer}" for layer in range(layers) for kind in ("keys", "values")]


def build_graph(weights: Weights, context_tokens: int) -> bytes:
    return _Builder(weights).build(context_tokens)


class _Builder:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._config = weights.config
        self._nodes: list[NodeProto] = []
        self._constants: dict[str, TensorProto] = {}

    def build(self, context_tokens: int) -> bytes:
        config, hidden = self._config, "embeddings"
        turns = config["rope_theta"] ** (-np.arange(0, config["head_dim"], 2) / config["head_dim"])
        angles = np.outer(np.arange(context_tokens), turns)
        self._constant("cos", np.cos(angles))
        self._constant("sin", np.sin(angles))
        for layer in range(config["num_hidden_layers"]):
            hidden = self._feed_forward(self._attention(hidden, layer), layer)
        last = self._norm(self._node("Gather", hidden, "wanted", axis=1), "model.norm")
        head = "lm_head" if "lm_head.weight" in self._weights.tensors else "model.embed_tokens"
        logits = self._project(last, head, config["hidden_size"])
        scale = self._constant("logits_scaling", config.get("logits_scaling", 1))
        self._nodes.append(helper.make_node("Div", [logits, scale], ["logits"]))

        value, floats = helper.make_tensor_value_info, TensorProto.FLOAT
        caches = cache_names(config["num_hidden_layers"])
        cache_shape = [1, config["num_key_value_heads"], context_tokens, config["head_dim"]]
        inputs = [
            value("embeddings", floats, [1, "new", config["hidden_size"]]),
            value("wanted", TensorProto.INT64, ["some"]),
            value("last_position", TensorProto.INT32, [1]),
            value("length", TensorProto.INT32, []),
            *(value(name, floats, cache_shape) for name in caches),
        ]
        outputs = [value(name, floats, None) for name in ("logits", *(f"{each}.new" for each in caches))]
        graph = helper.make_graph(self._nodes, "model", inputs, outputs, list(self._constants.values()))
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())

    def _attention(self, hidden: str, layer: int) -> str:
        config, part = self._config, f"model.layers.{layer}"
        normed = self._norm(hidden, f"{part}.input_layernorm")
        query_key_value = [
            self._project(normed, f"{part}.self_attn.{each}_proj", config["hidden_size"]) for each in "qkv"
        ]
        keys, values, attended = f"keys.{layer}", f"values.{layer}", f"attended.{layer}"
        self._nodes.append(
            helper.make_node(
                "GroupQueryAttention",
                [*query_key_value, keys, values, "last_position", "length", "cos", "sin"],
                [attended, f"{keys}.new", f"{values}.new"],
                domain=_MICROSOFT,
                num_heads=config["num_attention_heads"],
                kv_num_heads=config["num_key_value_heads"],
                scale=float(config.get("attention_multiplier", config["head_dim"] ** -0.5)),
                do_rotary=1,
            )
        )
        width = config["num_attention_heads"] * config["head_dim"]
        return self._add(hidden, self._project(attended, f"{part}.self_attn.o_proj", width))

    def _feed_forward(self, hidden: str, layer: int) -> str:
        config, part = self._config, f"model.layers.{layer}"
        normed = self._norm(hidden, f"{part}.post_attention_layernorm")
        gate = self._project(normed, f"{part}.mlp.gate_proj", config["hidden_size"])
        up = self._project(normed, f"{part}.mlp.up_proj", config["hidden_size"])
        gated = self._node("Mul", self._node("Mul", gate, self._node("Sigmoid", gate)), up)
        return self._add(hidden, self._project(gated, f"{part}.mlp.down_proj", config["intermediate_size"]))

    def _add(self, hidden: str, change: str) -> str:
        share = self._constant("residual_multiplier", self._config.get("residual_multiplier", 1))
        return self._node("Add", hidden, self._node("Mul", change, share))

    def _norm(self, hidden: str, part: str) -> str:
        scale, epsilon = self._stored(f"{part}.weight"), float(self._config["rms_norm_eps"])
        return self._node("SimplifiedLayerNormalization", hidden, scale, axis=-1, epsilon=epsilon)

    def _project(self, hidden: str, part: str, width: int) -> str:
        product = self._node(
            "MatMulNBits",
            self._mix(hidden, width),
            self._stored(f"{part}.weight"),
            self._stored(f"{part}.scales"),
            domain=_MICROSOFT,
            K=width,
            N=self._weights.tensors[f"{part}.weight"].shape[0],
            bits=8,
            block_size=BLOCK,
            accuracy_level=_WHOLE_NUMBERS,
        )
        has_bias = f"{part}.bias" in self._weights.tensors
        return self._node("Add", product, self._stored(f"{part}.bias")) if has_bias else product

    def _mix(self, hidden: str, width: int) -> str:
        """Where several products have one input, onnxruntime mixes it once."""
        size = len(mixer(width))
        runs = self._node("Reshape", hidden, self._constant(f"runs.{size}", [-1, size], np.int64))
        product = self._node("MatMul", runs, self._constant(f"mixer.{size}", mixer(width)))
        return self._node("Reshape", product, self._constant(f"rows.{width}", [1, -1, width], np.int64))

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}.{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _constant(self, name: str, value: ArrayLike, kind: DTypeLike = np.float32) -> str:
        self._constants[name] = numpy_helper.from_array(np.array(value, kind), name)
        return name

    def _stored(self, name: str) -> str:
        weights, stored = self._weights, self._weights.tensors[name]
        tensor = self._constants[name] = TensorProto(
            name=name,
            dims=stored.shape,
            data_type=TensorProto.UINT8 if stored.kind == "U8" else TensorProto.FLOAT,
            data_location=TensorProto.EXTERNAL,
        )
        place = {"location": weights.path.name, "offset": weights.offsets[name], "length": stored.size}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        return name
