"""Waveforms, posters, and transcodes for browsers. These functions run in the sandbox."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import IO, Any

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from PIL import Image

from recommender.errors import DecodeError
from recommender.media import decoding
from tagsite.catalog.media import images

WAVEFORM_LENGTH = 200
MAX_VIDEO_SIDE = 1280
MAX_FRAME_RATE = 30

_VP9_OPTIONS = {
    "deadline": "realtime",
    "cpu-used": "8",
    "crf": "34",
    "b": "3M",
    "g": "90",
    "colorspace": "bt709",
}
_PEAKS_PER_SECOND = 1000
_MAX_PEAK_COUNT = 2**16
# What current Chrome, Firefox and Safari all play: media type -> codecs
_PLAYABLE_CODECS = {
    "audio/aac": ("aac",),
    "audio/flac": ("flac",),
    "audio/mp4": ("aac", "mp3"),
    "audio/mpeg": ("mp3",),
    "audio/ogg": ("opus", "vorbis"),
    "audio/wav": ("pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_f32le"),
    "audio/webm": ("opus", "vorbis"),
    "video/mp4": ("h264", "aac", "mp3"),
    "video/quicktime": ("h264", "aac"),
    "video/webm": ("vp8", "vp9", "opus", "vorbis"),
}


def compute_waveform(file: IO[bytes]) -> tuple[float, list[int]]:
    """Return the duration in seconds, and evenly spaced peaks scaled so that the highest is 100."""
    duration, block_size = 0.0, 0
    peaks: list[float] = []
    remainder = np.zeros(0, np.float32)
    with decoding.open_container(file) as container:
        for frame in _decode_audio(container):
            duration += frame.samples / frame.sample_rate
            block_size = (
                block_size
                or max(1, frame.sample_rate // _PEAKS_PER_SECOND) * frame.layout.nb_channels
            )
            samples = np.concatenate([remainder, np.abs(frame.to_ndarray()[0])])
            end = len(samples) - len(samples) % block_size
            peaks += samples[:end].reshape(-1, block_size).max(axis=1).tolist()
            remainder = samples[end:]
            if len(peaks) >= _MAX_PEAK_COUNT:  # Halve the resolution, which bounds the memory.
                peaks = np.maximum.reduceat(peaks, np.arange(0, len(peaks), 2)).tolist()
                block_size *= 2
    if not duration:
        raise DecodeError("No audio frame can be decoded.")
    levels = np.nan_to_num([*peaks, remainder.max(initial=0)], posinf=1)
    levels = np.maximum.reduceat(
        levels, np.arange(WAVEFORM_LENGTH) * len(levels) // WAVEFORM_LENGTH
    )
    return duration, np.rint(100 * levels / (levels.max() or 1)).astype(int).tolist()


def write_poster(file: IO[bytes], directory: Path) -> tuple[int, int]:
    """Write an early frame as both thumbnails, and return the video's upright size."""
    with decoding.open_container(file) as container:
        stream = decoding.get_video_streams(container)[0]
        # A tenth of the way in, at most a second, is past most fades from black.
        offset = min(1, (container.duration or 0) / av.time_base / 10)
        poster, start_time = None, None
        for poster in _decode_frames(container, stream):
            start_time = (poster.time or 0) if start_time is None else start_time
            if poster.time is None or poster.time - start_time >= offset:
                break
        if poster is None:
            raise DecodeError("No video frame can be decoded.")
        image = _convert_frame(poster, _get_display_size(poster, stream))
    size = image.size
    images.save_thumbnails(image, directory)
    return size


def write_preview(file: IO[bytes], path: Path, media_type: str, has_clean_copy: bool) -> None:
    """Write a WebM file, unless there is a clean copy that browsers play."""
    with decoding.open_container(file) as source:
        audio_streams = [stream for stream in source.streams.audio if stream.cctx]
        streams = [*decoding.get_video_streams(source)[:1], *audio_streams[:1]]
        if not (has_clean_copy and all(_is_playable(stream, media_type) for stream in streams)):
            with av.open(path, "w", "webm") as output:
                _transcode(source, streams, output)


def _is_playable(stream: Any, media_type: str) -> bool:
    if not stream.cctx or stream.cctx.codec.canonical_name not in _PLAYABLE_CODECS.get(
        media_type, ()
    ):
        return False
    return stream.type == "audio" or stream.cctx.pix_fmt in ("yuv420p", "yuvj420p")


def _decode_frames(container: InputContainer, *streams: Any) -> Iterator[Any]:
    """Skip corrupt packets, as a player does."""
    for packet in container.demux(*streams):
        with suppress(av.InvalidDataError):
            yield from packet.decode()


class _Resampler:
    """Accepts a change of input format, and numbers its output samples without gaps."""

    def __init__(self, sample_format: str, **options: Any) -> None:
        self._create = partial(av.AudioResampler, sample_format, **options)
        self._sample_count = 0
        self._input_format: object = None
        self._resampler: av.AudioResampler | None = None

    def resample(self, frame: av.AudioFrame | None) -> list[av.AudioFrame]:
        input_format = frame and (frame.format.name, frame.layout.name, frame.sample_rate)
        frames = []
        if input_format != self._input_format:
            frames += self._resampler.resample(None) if self._resampler else []
            self._resampler, self._input_format = self._create(), input_format
        if frame and self._resampler:
            frames += self._resampler.resample(frame)
        for resampled_frame in frames:
            resampled_frame.pts = self._sample_count
            resampled_frame.time_base = Fraction(1, resampled_frame.sample_rate)
            self._sample_count += resampled_frame.samples
        return frames


def _decode_audio(container: InputContainer) -> Iterator[av.AudioFrame]:
    """Yield long frames of interleaved floats."""
    resampler = _Resampler("flt", frame_size=2**16)
    for frame in _decode_frames(container, container.streams.audio[0]):
        yield from resampler.resample(frame)
    yield from resampler.resample(None)


def _get_display_size(frame: av.VideoFrame, stream: av.VideoStream) -> tuple[int, int]:
    """Return the size in square pixels, before rotation."""
    return max(1, round(frame.width * float(stream.sample_aspect_ratio or 1))), frame.height


def _convert_frame(frame: av.VideoFrame, size: tuple[int, int]) -> Image.Image:
    """Return the pixels alone, scaled to `size` and then rotated upright."""
    return frame.to_image(width=size[0], height=size[1]).rotate(frame.rotation, expand=True)


def _transcode(source: InputContainer, streams: list[Any], output: OutputContainer) -> None:
    encoders: dict[str, _VideoEncoder | _AudioEncoder] = {}
    for stream in streams:
        stream.cctx.thread_type = "AUTO"
        is_video = stream.type == "video"
        encoders[stream.type] = _VideoEncoder(stream, output) if is_video else _AudioEncoder(output)
    audio_backlog = []
    for frame in _decode_frames(source, *streams):
        if isinstance(frame, av.VideoFrame):
            output.mux(encoders["video"].encode(frame))
        else:
            audio_backlog.append(frame)
        # Encoding audio writes the file's header, which needs the size of the first video frame.
        while audio_backlog and all(encoder.is_configured for encoder in encoders.values()):
            output.mux(encoders["audio"].encode(audio_backlog.pop(0)))
    if not all(encoder.is_configured for encoder in encoders.values()):
        raise DecodeError("No video frame can be decoded.")
    for encoder in encoders.values():
        output.mux(encoder.encode(None))


class _AudioEncoder:
    is_configured = True

    def __init__(self, output: OutputContainer) -> None:
        self._stream = output.add_stream("libopus", 48000, layout="stereo", bit_rate=128_000)
        self._resampler = _Resampler("s16", layout="stereo", rate=48000)

    def encode(self, frame: Any) -> list[av.Packet[Any]]:
        """Passing None flushes the encoder."""
        frames = [*self._resampler.resample(frame), *([] if frame else [None])]
        return [packet for resampled in frames for packet in self._stream.encode(resampled)]


class _VideoEncoder:
    def __init__(self, source: av.VideoStream, output: OutputContainer) -> None:
        self._source = source
        self._stream = output.add_stream("libvpx-vp9", MAX_FRAME_RATE, _VP9_OPTIONS)
        self._start_time = float((source.start_time or 0) * source.time_base)
        self._size = 0, 0
        self._last_pts = -1
        self.is_configured = False

    def encode(self, frame: Any) -> list[av.Packet[Any]]:
        """Passing None flushes the encoder. Frames above `MAX_FRAME_RATE` are dropped."""
        if frame is None:
            return self._stream.encode()
        if not self.is_configured:
            self._configure(frame)
        pts = self._last_pts + 1
        if frame.time is not None:
            pts = round((frame.time - self._start_time) * MAX_FRAME_RATE)
        if pts <= self._last_pts:
            return []
        upright = av.VideoFrame.from_image(_convert_frame(frame, self._size))
        upright = upright.reformat(format="yuv420p", dst_colorspace="ITU709")
        upright.pts, upright.time_base = pts, Fraction(1, MAX_FRAME_RATE)
        self._last_pts = pts
        return self._stream.encode(upright)

    def _configure(self, frame: av.VideoFrame) -> None:
        width, height = _get_display_size(frame, self._source)
        scale = min(1, MAX_VIDEO_SIDE / max(width, height)) / 2
        self._size = 2 * max(1, int(width * scale)), 2 * max(1, int(height * scale))
        self._stream.cctx.width, self._stream.cctx.height = _convert_frame(frame, self._size).size
        self.is_configured = True
