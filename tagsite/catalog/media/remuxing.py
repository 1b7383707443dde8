"""Clean copies of audio and video: the same packets in a new container. Runs in the sandbox."""

import re
from pathlib import Path
from typing import IO, Any

import av
from av.bitstream import BitStreamFilterContext
from av.container import InputContainer, OutputContainer

from recommender.errors import DecodeError
from recommender.media import decoding
from recommender.media.metadata import Metadata

_MUXERS = {
    "audio/aac": "adts",
    "audio/ac3": "ac3",
    "audio/aiff": "aiff",
    "audio/amr": "amr",
    "audio/basic": "au",
    "audio/flac": "flac",
    "audio/mp4": "mp4",
    "audio/mpeg": "mp3",
    "audio/ogg": "ogg",
    "audio/wav": "wav",
    "audio/webm": "webm",
    "audio/x-caf": "caf",
    "audio/x-matroska": "matroska",
    "audio/x-ms-wma": "asf",
    "audio/x-w64": "w64",
    "audio/x-wavpack": "wv",
    "video/3gpp": "3gp",
    "video/3gpp2": "3g2",
    "video/mp2t": "mpegts",
    "video/mp4": "mp4",
    "video/ogg": "ogg",
    "video/quicktime": "mov",
    "video/webm": "webm",
    "video/x-flv": "flv",
    "video/x-matroska": "matroska",
    "video/x-ms-wmv": "asf",
    "video/x-msvideo": "avi",
}
_MUXER_OPTIONS = {
    "adts": {"write_id3v2": "1"},
    "aiff": {"write_id3v2": "1"},
    "mov": {"movflags": "+faststart"},
    "mp4": {"movflags": "+faststart", "strict": "experimental"},
    "wav": {"rf64": "auto"},
}
# These have no tag for a licence, so it is appended to the copyright.
_FIXED_TAG_MUXERS = ("3g2", "3gp", "au", "avi", "mov", "mp4", "wav")
# The video codecs that can be cleaned, with the bitstream filter that removes SEI messages,
# metadata OBUs or user data. Motion JPEG and DV, which keep metadata in each frame, are absent.
_VIDEO_FILTERS = {
    "av1": "filter_units=pass_types=1-4|6-8",
    "h264": "filter_units=pass_types=1-5|7-11|13|15|19-21",
    "hevc": "filter_units=pass_types=0-37",
    "mpeg2video": "filter_units=remove_types=178",
    **dict.fromkeys(
        ("flv1", "h263", "mpeg4", "msmpeg4v2", "msmpeg4v3", "prores", "theora"), "null"
    ),
    **dict.fromkeys(("vc1", "vp6f", "vp8", "vp9", "wmv1", "wmv2", "wmv3"), "null"),
}
# These demuxers find frames by their sync codes, and pass on a tag between frames as a packet.
_UNFRAMED_FORMATS = ("aac", "ac3", "mp3")
# FLAC's demuxer appends a trailing tag to the last frame.
_FLAC_TRAILER = re.compile(
    rb"APETAGEX|LYRICSBEGIN|ID3[\x02-\x04]\0[\0\x10\x40\x80][\0-\x7f]{4}|TAG(?=.{125}\Z)", re.DOTALL
)
_EMPTY_COMMENT_HEADERS = {
    "vorbis": b"\3vorbis" + bytes(8) + b"\1",
    "theora": b"\x81theora" + bytes(8),
}


def can_remux(container: InputContainer, media_type: str) -> bool:
    videos = decoding.get_video_streams(container)
    codec_names = [stream.cctx and stream.cctx.codec.canonical_name for stream in videos]
    has_codecs = all(name in _VIDEO_FILTERS for name in codec_names)
    return media_type in _MUXERS and has_codecs and bool(_select_streams(container))


def write_clean_copy(file: IO[bytes], path: Path, media_type: str, metadata: Metadata) -> str:
    """Copy the audio and video packets, and the credits. Return the copy's media type."""
    with decoding.open_container(file) as source:
        streams = _select_streams(source)
        muxer = _MUXERS[media_type]
        if muxer == "mp3" and streams[0].cctx.codec.canonical_name != "mp3":
            muxer = "mp2"
        options = _MUXER_OPTIONS.get(muxer)
        if muxer == "mp3" and not streams[0].start_time:
            options = {"write_xing": "0"}  # A new Xing header would make decoders skip samples.
        with av.open(path, "w", muxer, container_options=options) as output:
            output.flags |= av.container.Flags.bitexact.value  # No encoder tag.
            output.metadata.update(format_credits(metadata, muxer))
            _copy_packets(source, streams, output)
    if not path.exists():
        raise DecodeError("The file has no packets.")
    return media_type


def format_credits(metadata: Metadata, muxer: str) -> dict[str, str]:
    tags = {"title": metadata.title, "artist": metadata.artist, "copyright": metadata.copyright}
    if muxer in _FIXED_TAG_MUXERS:
        tags["copyright"] = "; ".join(filter(None, [metadata.copyright, metadata.license]))
    else:
        tags["license"] = metadata.license
    return {key: value for key, value in tags.items() if value}


def _select_streams(container: InputContainer) -> list[Any]:
    """Audio in an unknown codec is dropped, like an iPhone's second, spatial audio track."""
    audio_streams = [stream for stream in container.streams.audio if stream.cctx]
    return [*decoding.get_video_streams(container), *audio_streams]


def _copy_packets(source: InputContainer, streams: list[Any], output: OutputContainer) -> None:
    outputs = {stream.index: _add_stream(stream, output) for stream in streams}
    last_times: dict[int, int] = {}
    for packet in source.demux(*streams):
        index = packet.stream_index
        if not packet.size or not (stripped := _strip_packet(packet, source.format.name)):
            continue
        output_stream, bitstream_filter = outputs[index]
        for filtered in bitstream_filter.filter(stripped):
            # Muxers reject timestamps that go backwards, which players accept.
            if (time := filtered.dts) is not None:
                filtered.dts = last_times[index] = max(time, last_times.get(index, time - 1) + 1)
                if filtered.pts is not None:
                    filtered.pts = max(filtered.pts, last_times[index])
            filtered.stream = output_stream
            filtered.time_base = source.streams[index].time_base
            if filtered.size:
                output.mux_one(filtered)


def _add_stream(stream: Any, output: OutputContainer) -> tuple[Any, BitStreamFilterContext]:
    """Return a stream with the codec parameters of `stream`, and the filter for its packets."""
    codec_name = stream.cctx.codec.canonical_name
    output_stream = output.add_stream_from_template(stream, opaque=True)
    output_stream.metadata.clear()
    description = _VIDEO_FILTERS[codec_name] if stream.type == "video" else "null"
    bitstream_filter = BitStreamFilterContext(description, stream, output_stream)
    # The Ogg muxer writes a new comment header itself.
    if codec_name in _EMPTY_COMMENT_HEADERS and output.format.name != "ogg":
        output_stream.cctx.extradata = _clear_comments(stream.cctx.extradata, codec_name)
    elif codec_name in ("h264", "hevc") and (extradata := output_stream.cctx.extradata):
        # The filter has converted the parameter sets to Annex B, but kept any SEI among them.
        [packet] = BitStreamFilterContext(description, codec_name).filter(av.Packet(extradata))
        output_stream.cctx.extradata = bytes(packet)
    if codec_name == "hevc" and stream.cctx.codec_tag == "hvc1":
        output_stream.cctx.codec_tag = "hvc1"  # Apple's players reject the default, hev1.
    return output_stream, bitstream_filter


def _strip_packet(packet: av.Packet[Any], format_name: str) -> av.Packet[Any] | None:
    """Return `packet` without tags and with no side data but the samples to skip, or None."""
    if format_name in _UNFRAMED_FORMATS:
        try:
            packet.decode()
        except av.FFmpegError:
            return None
    tag = _FLAC_TRAILER.search(bytes(packet)) if format_name == "flac" else None
    if not tag and not any(True for _ in packet.iter_sidedata()):
        return packet
    copy = av.Packet(bytes(packet)[: tag.start() if tag else None])
    copy.pts, copy.dts, copy.duration = packet.pts, packet.dts, packet.duration
    copy.is_keyframe = packet.is_keyframe
    if packet.has_sidedata("skip_samples"):
        skip_samples = packet.get_sidedata("skip_samples")
        copy.set_sidedata(skip_samples)
        if format_name == "ogg" and packet.stream and packet.stream.name == "vorbis":
            # Ogg marks the padding at the end, which would spoil a loop, by the last duration.
            padding = int.from_bytes(bytes(skip_samples)[4:8], "little")
            copy.duration = max(1, (packet.duration or 0) - padding)
    return copy if copy.size else None


def _clear_comments(extradata: bytes, codec_name: str) -> bytes:
    """Replace the second of the three Xiph-laced headers, which holds the original's tags."""
    if not (match := re.match(rb"\x02(\xff*[^\xff])(\xff*[^\xff])", extradata)):
        raise DecodeError(f"The {codec_name} headers are not Xiph-laced.")
    start = match.end() + sum(match[1])
    comments = _EMPTY_COMMENT_HEADERS[codec_name]
    lacing = b"\2" + match[1] + bytes([len(comments)])
    return lacing + extradata[match.end() : start] + comments + extradata[start + sum(match[2]) :]
