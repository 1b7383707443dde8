"""Images and text in one space: SigLIP (Zhai, Mustafa, Kolesnikov and Beyer, ICCV 2023)."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from recommender.embedding import Vectors
from recommender.encoders.base import IMAGE_SIDE, TextAlignedEncoder, normalize_rows
from recommender.encoders.checkpoint import Checkpoint
from recommender.encoders.graph import Graph

if TYPE_CHECKING:
    from onnx import ModelProto
    from tokenizers import CompiledTokenizer

    from recommender.encoders.graph_builder import GraphBuilder

WIDTH = 768
LAYER_COUNT = HEAD_COUNT = 12
EPSILON = 1e-6
PATCH_SIDE = 16
GRID_SIDE = IMAGE_SIDE // PATCH_SIDE
# The text tower was trained on sequences of this length, padded with the end token.
TOKEN_COUNT = 64
END_TOKEN_ID = 1
TOKENIZER_FILE = "tokenizer.json"
PROMPT = "a photo of {}"
# The cosine from which an image is taken to show what a text names.
MIN_MATCH_SIMILARITY = 0.05


class SiglipEncoder(TextAlignedEncoder):
    id = "siglip-base-1"
    modality = "image"
    dimension = WIDTH
    same_subject_similarity = 0.83
    checkpoint = Checkpoint(
        "google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed", megabytes=815
    )

    def __init__(self, *, quantize: bool = True) -> None:
        self._image_graph = Graph(
            f"{self.id}-image", self.checkpoint, _define_image_tower, quantize
        )
        self._text_graph = Graph(f"{self.id}-text", self.checkpoint, _define_text_tower, quantize)

    def prepare(self) -> None:
        self.checkpoint.fetch_file(TOKENIZER_FILE)
        self._image_graph.ensure_built()
        self._text_graph.ensure_built()

    def is_prepared(self) -> bool:
        return self._image_graph.is_built() and self._text_graph.is_built()

    def encode_excerpt(self, excerpt: NDArray[Any]) -> Vectors:
        pixels = excerpt.astype(np.float32) / 127.5 - 1
        grid = pixels.reshape(GRID_SIDE, PATCH_SIDE, GRID_SIDE, PATCH_SIDE, 3)
        patches = grid.transpose(0, 2, 4, 1, 3).reshape(GRID_SIDE**2, -1)
        return normalize_rows(self._image_graph.run(patches)[0])

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        vectors = [self._text_graph.run(self._tokenize(text))[0] for text in texts]
        return normalize_rows(np.reshape(vectors, (-1, WIDTH)))

    def _tokenize(self, text: str) -> NDArray[np.int64]:
        # The tokenizer deletes punctuation, which would join the words of "new-york".
        prompt = PROMPT.format(text.replace("-", " ").replace("_", " "))
        token_ids = self._tokenizer.encode(prompt).ids[: TOKEN_COUNT - 1]
        return np.pad(token_ids, (0, TOKEN_COUNT - len(token_ids)), constant_values=END_TOKEN_ID)

    @cached_property
    def _tokenizer(self) -> CompiledTokenizer:
        from tokenizers import Tokenizer

        return Tokenizer.from_file(str(self.checkpoint.fetch_file(TOKENIZER_FILE))).compile()


def _define_image_tower(graph: GraphBuilder) -> ModelProto:
    patch_layer = "vision_model.embeddings.patch_embedding"
    weight = graph.read_weight(f"{patch_layer}.weight").reshape(WIDTH, -1)
    hidden = graph.add_affine("input", weight, graph.read_weight(f"{patch_layer}.bias"))
    hidden = _add_transformer(graph, hidden, "vision_model")
    hidden = graph.add_layer_norm(hidden, "vision_model.post_layernorm", EPSILON)
    output = _add_attention_pooling(graph, hidden, "vision_model.head")
    return graph.build(output, np.float32, [GRID_SIDE**2, weight.shape[1]])


def _define_text_tower(graph: GraphBuilder) -> ModelProto:
    token_table = graph.read_weight("text_model.embeddings.token_embedding.weight")
    hidden = _add_transformer(graph, graph.add_node("Gather", token_table, "input"), "text_model")
    last_token = graph.add_node("Gather", hidden, np.array([-1]))
    pooled = graph.add_layer_norm(last_token, "text_model.final_layer_norm", EPSILON)
    return graph.build(graph.add_linear(pooled, "text_model.head"), np.int64, [TOKEN_COUNT])


def _add_transformer(graph: GraphBuilder, hidden: str, tower: str) -> str:
    positions = graph.read_weight(f"{tower}.embeddings.position_embedding.weight")
    hidden = graph.add_node("Add", hidden, positions)
    for index in range(LAYER_COUNT):
        layer = f"{tower}.encoder.layers.{index}"
        normalized = graph.add_layer_norm(hidden, f"{layer}.layer_norm1", EPSILON)
        attended = graph.add_self_attention(normalized, f"{layer}.self_attn", HEAD_COUNT)
        hidden = _add_mlp_block(
            graph, graph.add_node("Add", hidden, attended), layer, "layer_norm2"
        )
    return hidden


def _add_attention_pooling(graph: GraphBuilder, hidden: str, head: str) -> str:
    """Pool the patches by attending to them with the learned `probe` as the only query."""
    weights = np.split(graph.read_weight(f"{head}.attention.in_proj_weight"), 3)
    biases = np.split(graph.read_weight(f"{head}.attention.in_proj_bias"), 3)
    probe = graph.add_node("Identity", graph.read_weight(f"{head}.probe")[0])
    query, key, value = map(graph.add_affine, (probe, hidden, hidden), weights, biases, strict=True)
    attended = graph.add_attention(query, key, value, HEAD_COUNT)
    pooled = graph.add_linear(attended, f"{head}.attention.out_proj")
    return _add_mlp_block(graph, pooled, head, "layernorm")


def _add_mlp_block(graph: GraphBuilder, hidden: str, layer: str, norm_name: str) -> str:
    normalized = graph.add_layer_norm(hidden, f"{layer}.{norm_name}", EPSILON)
    return graph.add_node("Add", hidden, graph.add_feed_forward(normalized, f"{layer}.mlp", "tanh"))
