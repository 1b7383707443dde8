"""Decoding the few frames or audio windows of a file that an encoder takes."""

from collections.abc import Iterator
from typing import IO, Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from recommender.encoders.base import IMAGE_SIDE, SAMPLE_RATE, WINDOW_SECONDS, Samples
from recommender.errors import DecodeError
from recommender.media.decoding import decode_rgb, open_container, open_image

MAX_FRAMES = 4
MAX_WINDOWS = 6
MIN_WINDOW_SAMPLES = SAMPLE_RATE // 10

type Excerpt = NDArray[Any]


def sample_file(file: IO[bytes]) -> Samples:
    """Decode an image, or excerpts spread evenly over a video or a recording."""
    try:
        try:
            image = open_image(file)
        except UnidentifiedImageError:
            with open_container(file) as container:
                samples = _sample_container(container)
        else:
            samples = Samples("image", [_resize_frame(decode_rgb(image, IMAGE_SIDE))])
    except (av.FFmpegError, Image.DecompressionBombError, OSError, EOFError, ValueError) as error:
        cause = error.strerror if isinstance(error, av.FFmpegError) else error
        raise DecodeError(f"The file cannot be decoded: {cause}") from error
    if not samples.excerpts:
        raise DecodeError("The file has no image, video or audio.")
    return samples


def _sample_container(container: InputContainer) -> Samples:
    cover_art = av.stream.Disposition.attached_pic
    videos = [stream for stream in container.streams.video if not stream.disposition & cover_art]
    if videos:
        return Samples("image", list(_decode_frames(container, videos[0])))
    windows = _decode_windows(container) if container.streams.audio else ()
    return Samples("audio", list(windows))


def _seek_excerpts(container: InputContainer, max_count: int, seconds: float) -> Iterator[None]:
    """Seek to the middle of each of up to `max_count` equal parts, and yield after each seek."""
    duration = (container.duration or 0) / av.time_base
    part_count = min(max_count, int(duration / seconds))
    if part_count <= 1:
        yield
        return
    for index in range(part_count):
        start = duration * (index + 0.5) / part_count - seconds / 2
        container.seek((container.start_time or 0) + int(start * av.time_base))
        yield


def _decode_frames(container: InputContainer, stream: av.VideoStream) -> Iterator[Excerpt]:
    for _ in _seek_excerpts(container, MAX_FRAMES, seconds=1):
        if frame := next(container.decode(stream), None):
            yield _resize_frame(frame.to_image().rotate(frame.rotation, expand=True))


def _resize_frame(image: Image.Image) -> Excerpt:
    size = IMAGE_SIDE, IMAGE_SIDE
    return np.asarray(image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3))


def _decode_windows(container: InputContainer) -> Iterator[Excerpt]:
    window_length = WINDOW_SECONDS * SAMPLE_RATE
    for _ in _seek_excerpts(container, MAX_WINDOWS, WINDOW_SECONDS):
        resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
        buffer = av.AudioFifo()
        for frame in container.decode(audio=0):
            for resampled in resampler.resample(frame):
                resampled.pts = None
                buffer.write(resampled)
            if buffer.samples >= window_length:
                break
        if window := buffer.read(window_length, partial=True):
            waveform = np.nan_to_num(window.to_ndarray()[0], posinf=1, neginf=-1)
            yield np.pad(waveform, (0, max(0, MIN_WINDOW_SAMPLES - len(waveform))))
