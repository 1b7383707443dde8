"""Small synthetic media files, built in code.

With `gps=True` a file holds `POSITION` wherever its format can hold a position.
"""

import io
import struct
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

import av
import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

POSITION = b"+48.8577+002.2950/"


def create_image(size=(64, 48)):
    """Blue, with a red top left corner to show which way is up."""
    image = Image.new("RGB", size, "blue")
    image.paste("red", (0, 0, size[0] // 2, size[1] // 2))
    return image


def encode_image(image, format_name, **options):
    output = io.BytesIO()
    image.save(output, format_name, **options)
    return output.getvalue()


def build_exif(gps=False, orientation=1):
    fields = Image.Exif()
    fields[ExifTags.Base.Orientation] = orientation
    if gps:
        fields[ExifTags.IFD.GPSInfo] = {
            ExifTags.GPS.GPSLatitudeRef: "N",
            ExifTags.GPS.GPSLatitude: (48.0, 51.0, 27.72),
            ExifTags.GPS.GPSAreaInformation: POSITION,
        }
    return fields


def build_xmp(keywords=(), title=None, gps=False):
    items = "".join(f"<rdf:li>{escape(keyword)}</rdf:li>" for keyword in keywords)
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"'
        ' xmlns:exif="http://ns.adobe.com/exif/1.0/">'
        f"<dc:subject><rdf:Bag>{items}</rdf:Bag></dc:subject>"
        f"<dc:title><rdf:Alt><rdf:li>{escape(title or '')}</rdf:li></rdf:Alt></dc:title>"
        f"<exif:GPSLatitude>{POSITION.decode() if gps else ''}</exif:GPSLatitude>"
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def create_photo(
    format_name, keywords=(), title=None, gps=False, orientation=1, size=(64, 48), **options
):
    """A picture in any format that Pillow writes with EXIF and XMP."""
    fields, packet = build_exif(gps, orientation), build_xmp(keywords, title, gps)
    if format_name == "PNG":
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add_itxt("XML:com.adobe.xmp", packet.decode())
    elif format_name == "TIFF":
        fields[ExifTags.Base.XMLPacket] = packet
    return encode_image(
        create_image(size), format_name, exif=fields.tobytes(), xmp=packet, **options
    )


def create_jpeg(keywords=(), title=None, gps=False, **options):
    return create_photo("JPEG", keywords, title, gps, **options)


def create_png(keywords=(), title=None, gps=False, **options):
    return create_photo("PNG", keywords, title, gps, **options)


def build_riff_chunk(name, data):
    return name + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)


def create_wav(title=None, keywords=(), seconds=0.1, chunks=b""):
    """Silence that browsers play."""
    info = build_riff_chunk(b"INAM", title.encode() + b"\0") if title else b""
    info += build_riff_chunk(b"IKEY", "; ".join(keywords).encode() + b"\0") if keywords else b""
    layout = build_riff_chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, 8000, 16000, 2, 16))
    samples = build_riff_chunk(b"data", bytes(2 * int(8000 * seconds)))
    return build_riff_chunk(
        b"RIFF", b"WAVE" + layout + chunks + samples + build_riff_chunk(b"LIST", b"INFO" + info)
    )


def create_gif(keywords=(), gps=False, comment_bytes=40):
    frames = {"save_all": True, "append_images": [create_image().rotate(180)], "loop": 0}
    comment = (POSITION if gps else b"").ljust(comment_bytes)
    animation = encode_image(create_image(), "GIF", comment=comment, **frames)
    # XMP is stored raw, before a ramp that leads any reader of blocks to the end.
    packet = (
        b"!\xff\x0bXMP DataXMP" + build_xmp(keywords, gps=gps) + bytes([1, *range(255, -1, -1), 0])
    )
    return animation[:-1] + packet + animation[-1:]


def create_dng():
    """Sensor data, and a JPEG preview that is upright when rotated clockwise."""
    sensor, preview = bytes(range(256)) * 128, create_jpeg(gps=True)
    body = sensor + preview.ljust(4096, b"\0") + b"Synthetic\0"
    preview_tags = {254: 1, 256: 64, 257: 48, 258: 8, 259: 7, 262: 6, 273: 8 + len(sensor)}
    preview_tags |= {274: 6, 277: 3, 279: len(preview), 330: 8 + len(body), 50706: 0x0401}
    sensor_tags = {254: 0, 256: 128, 257: 128, 258: 16, 259: 1, 262: 32803, 273: 8, 277: 1}
    sensor_tags[279] = len(sensor)

    def pack_directory(tags):
        types = {271: (2, 10), 50706: (1, 4)}  # Make and DNGVersion; the others are one LONG.
        entries = (struct.pack("<HHII", t, *types.get(t, (4, 1)), tags[t]) for t in sorted(tags))
        return struct.pack("<H", len(tags)) + b"".join(entries) + bytes(4)

    preview_tags[271] = 8 + len(body) - 10
    body += pack_directory(sensor_tags)
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + pack_directory(preview_tags)


def create_recording(
    muxer, audio=None, video=None, *, tags=None, seconds=2, rotation=0, options=None
):
    """A tone that stops halfway and a still `picture`, encoded by FFmpeg with the named codecs."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "recording")
        with av.open(path, "w", muxer, container_options=options) as output:
            output.metadata.update(tags or {})
            frames = {}
            if video:
                stream = output.add_stream(video, 25, width=64, height=48)
                stream.cctx.pix_fmt = "yuvj420p" if video == "mjpeg" else "yuv420p"
                if rotation:
                    stream.set_display_rotation(rotation)
                frames[stream] = [
                    av.VideoFrame.from_image(create_image()) for _ in range(25 * seconds)
                ]
            if audio:
                times = np.arange(48000 * seconds) / 48000
                tone = 20000 * np.sin(2 * np.pi * 440 * times) * (times < seconds / 2)
                frame = av.AudioFrame.from_ndarray(tone.astype(np.int16)[None], "s16", "mono")
                frame.sample_rate, frame.pts = 48000, 0
                frames[output.add_stream(audio, 48000, layout="mono", bit_rate=32000)] = [frame]
            for stream, stream_frames in frames.items():
                for frame in [*stream_frames, None]:
                    output.mux(stream.encode(frame))
        return path.read_bytes()


# extension -> the muxer, the audio codec and the video codec
RECORDING_FORMATS = {
    "aiff": ("aiff", "pcm_s16be"),
    "flac": ("flac", "flac"),
    "m4a": ("ipod", "aac"),
    "mp3": ("mp3", "libmp3lame"),
    "opus": ("ogg", "libopus"),
    "wav": ("wav", "pcm_s16le"),
    "wma": ("asf", "wmav2"),
    "avi": ("avi", "pcm_s16le", "mpeg4"),
    "mkv": ("matroska", "flac", "libx264"),
    "mov": ("mov", "aac", "libx265"),
    "mp4": ("mp4", "aac", "libx264"),
    "webm": ("webm", "libopus", "libvpx-vp9"),
}
