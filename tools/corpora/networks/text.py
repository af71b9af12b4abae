"""Language models, for any batch and length."""

from __future__ import annotations

from typing import Any

from corpora.networks.network import BATCH, CLASSES, NETWORKS, Feed, Layer, Network, find

VOCABULARY = 200
LENGTH = (9, 14)
TEXT = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 64,
    "max_position_embeddings": 64,
}


def padded_tokens(random: Any, shape: list[int], _input_set: int) -> Any:
    tokens = random.integers(3, VOCABULARY, shape)
    tokens[1:, -3:] = 0
    return tokens


TOKENS = Feed("input_ids", (BATCH, LENGTH), "int64", padded_tokens)
SEGMENTS = Feed("token_type_ids", (BATCH, LENGTH), "int64", lambda random, shape, _: random.integers(0, 2, shape))


def nlp(name: str, family: str, task: str, feeds: list[Feed], **config: Any) -> None:
    def build() -> Layer:
        kind = find(f"paddlenlp.transformers.{family}.modeling.{task}")
        if family == "gpt":  # this override only calls super(), which `to_static` cannot follow
            del find("paddlenlp.transformers.gpt.modeling.GPTLayerNorm").forward
        return kind(kind.config_class(**{**TEXT, **config}))

    NETWORKS[f"nlp_{name}"] = Network("paddlenlp", build, feeds)


nlp("bert", "bert", "BertForSequenceClassification", [TOKENS, SEGMENTS], num_labels=CLASSES)
nlp("ernie", "ernie", "ErnieForTokenClassification", [TOKENS, SEGMENTS], num_labels=CLASSES, use_task_id=True)
nlp("gpt", "gpt", "GPTForCausalLM", [TOKENS])
nlp("t5_encoder", "t5", "T5EncoderModel", [TOKENS], d_model=32, d_kv=8, d_ff=64, num_layers=2, num_heads=4)
