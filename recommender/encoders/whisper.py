"""Audio: the hidden states of Whisper's encoder (Radford and others, ICML 2023).

Whisper transcribes speech, but its encoder also represents other sounds (Gong, Khurana, Karlinsky
and Glass, Interspeech 2023). It has no text tower.
"""

from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from recommender.embedding import Vectors
from recommender.encoders.base import SAMPLE_RATE, Encoder, normalize_rows
from recommender.encoders.checkpoint import Checkpoint
from recommender.encoders.graph import Graph

if TYPE_CHECKING:
    from onnx import ModelProto

    from recommender.encoders.graph_builder import GraphBuilder

LAYER_COUNT = 6
HEAD_COUNT = 8
EPSILON = 1e-5
WIDTH = 512
POOLED_LAYERS = slice(1, 5)
# A frame's weight is its power to this exponent, so that silence around an event does not count.
LOUDNESS_EXPONENT = 0.3
REFERENCE_COUNT, REFERENCE_SECONDS = 24, 1.5
FFT_LENGTH = 400
HOP_LENGTH = 160
MEL_BAND_COUNT = 80


class WhisperEncoder(Encoder):
    id = "whisper-base-2"
    modality = "audio"
    dimension = WIDTH * len(range(LAYER_COUNT)[POOLED_LAYERS])
    same_subject_similarity = 0.68
    checkpoint = Checkpoint(
        "openai/whisper-base", "e37978b90ca9030d5170a5c07aadb050351a65bb", megabytes=290
    )

    def __init__(self) -> None:
        self._graph = Graph("whisper-base-1", self.checkpoint, _define_encoder, quantize=False)

    def prepare(self) -> None:
        self._graph.ensure_built()

    def is_prepared(self) -> bool:
        return self._graph.is_built()

    def encode_excerpt(self, excerpt: NDArray[Any]) -> Vectors:
        mean, standard_deviation = self._reference_statistics
        return normalize_rows((self._pool_layers(excerpt) - mean) / standard_deviation)

    def _pool_layers(self, waveform: NDArray[Any]) -> Vectors:
        """Concatenate the loudness-weighted means over time of `POOLED_LAYERS`."""
        log_mel = compute_log_mel(waveform)
        states = self._graph.run(log_mel[np.newaxis])[POOLED_LAYERS]
        power = (10.0 ** (4 * (log_mel - log_mel.max()))).sum(axis=0)
        # The encoder has one state for every two frames.
        weights = np.maximum.reduceat(power, np.arange(0, len(power), 2)) ** LOUDNESS_EXPONENT
        return normalize_rows(weights @ states).ravel()

    @cached_property
    def _reference_statistics(self) -> tuple[Vectors, Vectors]:
        """The pooled states of all sounds are nearly parallel until they are standardized."""
        rng = np.random.default_rng(0)
        pooled = np.array(
            [self._pool_layers(synthesize_sound(rng)) for _ in range(REFERENCE_COUNT)]
        )
        variances = pooled.var(axis=0)
        return pooled.mean(axis=0), np.sqrt(variances + np.median(variances))

    def compute_hidden_states(self, waveform: NDArray[Any]) -> NDArray[Any]:
        """Return every layer's output, with the shape (layers, time, width)."""
        return self._graph.run(compute_log_mel(waveform)[np.newaxis])


def synthesize_sound(rng: np.random.Generator) -> NDArray[Any]:
    """Return a random mix of coloured noise and a gliding harmonic tone, in decaying pulses."""
    seconds = np.arange(int(REFERENCE_SECONDS * SAMPLE_RATE)) / SAMPLE_RATE
    spectrum = np.fft.rfft(rng.normal(size=len(seconds)))
    noise = np.fft.irfft(spectrum * (50 + np.arange(len(spectrum))) ** -rng.uniform(0, 1.5))
    glide = rng.uniform(0, 0.4) * np.sin(rng.uniform(1, 20) * seconds)
    phases = 2 * np.pi * np.cumsum(100 * 2 ** (rng.uniform(0, 4) + glide)) / SAMPLE_RATE
    tone = sum(np.sin(harmonic * phases) / harmonic for harmonic in range(1, 5))
    mix = noise / noise.std() + 10 ** rng.uniform(-3, 1.5) * tone
    mix *= np.exp(-(10 ** rng.uniform(-1, 1.3)) * (seconds * rng.uniform(0.5, 6) % 1))
    return np.asarray(10 ** rng.uniform(-1, 0) * mix / np.abs(mix).max(), np.float32)


def compute_log_mel(waveform: NDArray[Any]) -> NDArray[np.float32]:
    """Return Whisper's input features, with the shape (bands, time), without padding to 30 s."""
    padded = np.pad(waveform, FFT_LENGTH // 2, mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, FFT_LENGTH)[::HOP_LENGTH][:-1]
    power = np.abs(np.fft.rfft(frames * np.hanning(FFT_LENGTH + 1)[:-1])) ** 2
    log_mel = np.log10((_build_mel_filters() @ power.T).clip(1e-10))
    return np.asarray((log_mel.clip(log_mel.max() - 8) + 4) / 4, np.float32)


@cache
def _build_mel_filters() -> NDArray[Any]:
    """Return triangles of unit area on Slaney's scale, which is linear up to 1 kHz (15 mels)."""
    mels_per_log = 27 / np.log(6.4)
    mels = np.linspace(0, 15 + mels_per_log * np.log(SAMPLE_RATE / 2000), MEL_BAND_COUNT + 2)
    edges = 1000 * np.where(mels < 15, mels / 15, np.exp((mels - 15) / mels_per_log))
    frequencies = np.fft.rfftfreq(FFT_LENGTH, 1 / SAMPLE_RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(frequencies, hertz, [0, 2 / np.ptp(hertz), 0]) for hertz in corners])


def _define_encoder(graph: GraphBuilder) -> ModelProto:
    hidden = "input"
    for layer, stride in (("model.encoder.conv1", 1), ("model.encoder.conv2", 2)):
        weight, bias = graph.read_weight(f"{layer}.weight"), graph.read_weight(f"{layer}.bias")
        convolved = graph.add_node("Conv", hidden, weight, bias, pads=[1, 1], strides=[stride])
        hidden = graph.add_node("Gelu", convolved)
    first_axis = np.array([0])
    hidden = graph.add_node("Transpose", graph.add_node("Squeeze", hidden, first_axis))
    positions = graph.read_weight("model.encoder.embed_positions.weight")
    length = graph.add_node("Shape", hidden, end=1)
    hidden = graph.add_node("Add", hidden, graph.add_node("Slice", positions, first_axis, length))
    layer_outputs = []
    for index in range(LAYER_COUNT):
        layer = f"model.encoder.layers.{index}"
        normalized = graph.add_layer_norm(hidden, f"{layer}.self_attn_layer_norm", EPSILON)
        attended = graph.add_self_attention(normalized, f"{layer}.self_attn", HEAD_COUNT)
        hidden = graph.add_node("Add", hidden, attended)
        normalized = graph.add_layer_norm(hidden, f"{layer}.final_layer_norm", EPSILON)
        hidden = graph.add_node("Add", hidden, graph.add_feed_forward(normalized, layer, "none"))
        layer_outputs.append(graph.add_node("Unsqueeze", hidden, first_axis))
    output = graph.add_node("Concat", *layer_outputs, axis=0)
    return graph.build(output, np.float32, [1, MEL_BAND_COUNT, "time"])
