import io
import wave

import av
import numpy as np
import pytest
from PIL import ExifTags, Image

from recommender.encoders.sampling import sample_file
from recommender.errors import DecodeError


def encode_image(image, image_format, **options):
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file


def encode_wav(samples):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(np.int16(samples * 32767).tobytes())
    return file


def test_an_image_is_turned_upright():
    image = Image.new("RGB", (640, 480), "white")
    image.paste("black", (0, 0, 320, 480))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    modality, [pixels] = sample_file(encode_image(image, "JPEG", exif=exif))
    assert (modality, pixels.shape) == ("image", (224, 224, 3))
    assert pixels[:100].max() < 10 < 245 < pixels[124:].min()


@pytest.mark.parametrize(
    ("mode", "colour", "expected"), [("I;16", 128 * 256, 128), ("RGBA", (0, 0, 0, 0), 255)]
)
def test_deep_and_transparent_images_keep_their_appearance(mode, colour, expected):
    _, [pixels] = sample_file(encode_image(Image.new(mode, (8, 8), colour), "PNG"))
    assert np.unique(pixels).tolist() == [expected]


def test_windows_are_spread_over_a_long_recording():
    modality, windows = sample_file(encode_wav(np.linspace(0, 1, 120 * 8000)))
    assert (modality, {len(window) for window in windows}) == ("audio", {80_000})
    assert np.mean(windows, axis=1) == pytest.approx((np.arange(6) + 0.5) / 6, abs=0.02)


def test_frames_are_spread_over_a_video():
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("mpeg4", rate=1, width=32, height=32, options={"g": "1"})
        for level in range(0, 240, 6):
            frame = av.VideoFrame.from_image(Image.new("RGB", (32, 32), (level,) * 3))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    modality, frames = sample_file(file)
    assert modality == "image"
    assert np.mean(frames, axis=(1, 2, 3)) == pytest.approx([30, 90, 150, 210], abs=10)


def test_a_playlist_does_not_open_the_file_that_it_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.wav").write_bytes(encode_wav(np.zeros(8000)).getvalue())
    playlist = b"ffconcat version 1.0\nfile other.wav\n"
    with av.open(io.BytesIO(playlist)) as unrestricted:
        assert next(unrestricted.decode(audio=0)).samples
    with pytest.raises(DecodeError):
        sample_file(io.BytesIO(playlist))


@pytest.mark.parametrize("content", [b"", b"plain text", b"\xff\xd8\xff\xe0 truncated"])
def test_other_files_raise_a_decode_error(content):
    with pytest.raises(DecodeError):
        sample_file(io.BytesIO(content))
