"""The reader's network: DeBERTa-v3-xsmall, tuned for entailment by its publisher, with three heads.

The encoder is written out because short texts need few of its 512 relative positions, which saves much of
a step on a processor.
"""

import json

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from autograms_sheet.understanding.encoding import ACTS

BASE = "cross-encoder/nli-deberta-v3-xsmall"
WIDTH, HEADS, LAYERS = 384, 6, 12
# The base spaces positions evenly up to this distance. Anything farther is read as this far.
REACH = 128
_COMMON_PIECES = 48_000
_LATIN_END = 0x250
_PARTS = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "merge": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "norm": "output.LayerNorm",
}


def _norm() -> nn.LayerNorm:
    return nn.LayerNorm(WIDTH, eps=1e-7)


def _turned(scores: Tensor) -> Tensor:
    return scores.transpose(2, 3)


def _by_head(state: Tensor) -> Tensor:
    return state.reshape(state.shape[0], -1, HEADS, WIDTH // HEADS).transpose(1, 2)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.merge = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.widen, self.narrow = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.attention_norm, self.norm = _norm(), _norm()

    def forward(self, state: Tensor, positions: Tensor, distance: Tensor, padding: Tensor) -> Tensor:
        query, key, value = (_by_head(part(state)) for part in (self.query, self.key, self.value))
        to_position = (query @ _turned(_by_head(self.key(positions)))).gather(-1, distance)
        from_position = (key @ _turned(_by_head(self.query(positions)))).gather(-1, _turned(distance))
        scores = query @ _turned(key) + to_position + _turned(from_position)
        scores = scores * (3 * WIDTH // HEADS) ** -0.5 + padding
        attended = (scores.softmax(-1) @ value).transpose(1, 2).flatten(2)
        state = self.attention_norm(state + self.merge(attended))
        return self.norm(state + self.narrow(functional.gelu(self.widen(state))))


class Network(nn.Module):
    def __init__(self, pieces: int) -> None:
        super().__init__()
        self.words, self.word_norm = nn.Embedding(pieces, WIDTH), _norm()
        self.positions = nn.Parameter(torch.zeros(2 * REACH + 1, WIDTH))
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.pool, self.entailment = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 3)
        self.act_head = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, len(ACTS)))
        self.span_head = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, 2))

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits: that the condition fits; of each act; that each token starts, and ends, the value."""
        place = torch.arange(ids.shape[1])
        distance = (place[:, None] - place[None, :]).clamp(-REACH, REACH)
        farthest = distance.max()
        positions = self.positions[torch.arange(REACH - farthest, REACH + farthest + 1)][None]
        distance = (distance + farthest).expand(ids.shape[0], HEADS, -1, -1)
        is_token = (ids != 0).float()
        padding = (is_token[:, None, None, :] - 1) * 1e4
        state = self.word_norm(self.words(ids))
        for layer in self.layers:
            state = layer(state, positions, distance, padding)
        verdicts = self.entailment(functional.gelu(self.pool(state[:, 0])))
        mean = (state * is_token[..., None]).sum(1) / is_token.sum(1, keepdim=True)
        return (
            verdicts[:, 1] - verdicts[:, ::2].logsumexp(-1),
            self.act_head(torch.cat([state[:, 0], mean], -1)),
            self.span_head(state),
        )


def from_base() -> tuple[Network, Tokenizer]:
    """Rare word pieces are dropped, since they would be most of the file. Their words are spelt in parts."""
    with open(hf_hub_download(BASE, "tokenizer.json"), encoding="utf-8") as file:  # noqa: PTH123
        described = json.load(file)
    vocabulary = described["model"]["vocab"]
    kept = [
        index
        for index, (piece, _) in enumerate(vocabulary)
        if index < _COMMON_PIECES or (len(piece) == 1 and ord(piece) < _LATIN_END)
    ]
    described["model"]["vocab"] = [[vocabulary[i][0], round(vocabulary[i][1], 3)] for i in kept]
    # A user who types "[SEP]" has typed text.
    for entry in described["model"]["vocab"][:4]:
        entry[0] = f" {entry[0]}"
    described |= {"added_tokens": [], "post_processor": None}

    base = load_file(hf_hub_download(BASE, "model.safetensors"))
    names = {"word_norm": "deberta.embeddings.LayerNorm", "pool": "pooler.dense", "entailment": "classifier"}
    for number in range(LAYERS):
        names |= {f"layers.{number}.{a}": f"deberta.encoder.layer.{number}.{b}" for a, b in _PARTS.items()}
    weights = {f"{a}.{kind}": base[f"{b}.{kind}"] for a, b in names.items() for kind in ("weight", "bias")}
    weights["words.weight"] = base["deberta.embeddings.word_embeddings.weight"][kept]
    weights["positions"] = functional.layer_norm(
        base["deberta.encoder.rel_embeddings.weight"][256 - REACH : 256 + REACH + 1],
        (WIDTH,),
        base["deberta.encoder.LayerNorm.weight"],
        base["deberta.encoder.LayerNorm.bias"],
        1e-7,
    )
    network = Network(len(kept))
    network.load_state_dict(weights, strict=False)
    return network, Tokenizer.from_str(json.dumps(described))
