"""Writing XMP sidecars, and reading a directory of keyworded files as posts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import recommender
from recommender.media import xmp
from recommender.media.extraction import read_metadata
from recommender.media.sidecars import is_sidecar_name, list_media_files, update_sidecar
from recommender.reading import ReadOptions, read_file
from tests.support import media_samples as samples

EDITOR_SIDECAR = """<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><!-- a comment -->
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:edit="urn:editor" edit:exposure="+0.35">
   <edit:history><rdf:Seq><rdf:li edit:step="crop"/></rdf:Seq></edit:history>%s
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>"""
DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'


@pytest.fixture
def photo(tmp_path):
    path = tmp_path / "IMG_1.jpg"
    path.write_bytes(samples.create_jpeg(["lake"], "Embedded title"))
    return path


def test_a_new_sidecar_leaves_the_original_unchanged(photo):
    original = photo.read_bytes()
    sidecar = update_sidecar(photo, keywords=["heron", "<b>&"])
    assert sorted(path.name for path in photo.parent.iterdir()) == ["IMG_1.jpg", sidecar.name]
    assert (sidecar.name, photo.read_bytes()) == ("IMG_1.jpg.xmp", original)
    assert read_metadata(photo).keywords == ["heron", "<b>&", "lake"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ("", ["heron", "dawn"]),
        (
            f"<dc:subject {DC}><rdf:Bag><rdf:li>Heron</rdf:li></rdf:Bag></dc:subject>",
            ["Heron", "dawn"],
        ),
        (f"<dc:subject {DC}>bird</dc:subject>", ["bird", "heron", "dawn"]),
    ],
)
def test_an_update_keeps_everything_else(photo, encoding, subject, expected):
    sidecar = photo.with_suffix(".xmp")
    sidecar.write_text(EDITOR_SIDECAR % subject, encoding)
    assert update_sidecar(photo, keywords=["heron", "dawn"]) == sidecar
    text = sidecar.read_text()
    for fragment in ('edit:exposure="+0.35"', 'edit:step="crop"', "a comment", 'xpacket end="w"'):
        assert fragment in text
    assert read_metadata(photo).keywords == [*expected, "lake"]


@pytest.mark.parametrize("content", ["<x:xmpmeta", "<notes/>"])
def test_a_sidecar_that_is_not_xmp_is_not_overwritten(photo, content):
    sidecar = photo.with_suffix(".xmp")
    sidecar.write_text(content)
    with pytest.raises(recommender.ReadError, match=r"IMG_1\.xmp"):
        update_sidecar(photo, keywords=["heron"])
    assert sidecar.read_text() == content


texts = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), min_size=1).filter(str.strip)


@given(texts, texts)
def test_any_text_reads_back_exactly(title, keyword):
    data = xmp.update_packet(properties={"dc:title": title}, keywords=[keyword])
    assert xmp.get_values(xmp.find_packet(data), "dc:title", "dc:subject") == [title, keyword]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("IMG_1.xmp", True), ("img_1.JPG.XMP", True), ("IMG_1.png.xmp", False), ("IMG_10.xmp", False)],
)
def test_sidecar_names(name, expected):
    assert is_sidecar_name(name, "IMG_1.jpg") == expected


def test_a_directory_reads_as_posts(tmp_path, photo):
    photo.with_suffix(".xmp").write_bytes(samples.build_xmp(["Paris, Texas"], "Sidecar title"))
    for name, content in {
        "sounds/rain.wav": samples.create_wav(keywords=["rain", "tin roof"]),
        "untagged.png": samples.create_png(),
        "truncated.jpg": samples.create_jpeg()[:30],
        "notes.txt": b"not media",
        ".thumbnails/IMG_1.jpg": samples.create_jpeg(["hidden"]),
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    result = read_file(tmp_path, ReadOptions())
    assert [(post.resource, post.title, list(post.tags)) for post in result.posts] == [
        ("IMG_1.jpg", "Sidecar title", ["paris, texas", "lake"]),
        ("sounds/rain.wav", "rain.wav", ["rain", "tin roof"]),
    ]
    assert result.posts[0].file == str(photo)
    assert "Skipped rows without tags: 2" in result.summary()
    assert len(list_media_files(tmp_path)) == 4


def test_a_post_has_the_description_and_the_date_taken(photo):
    properties = (
        f"<dc:description {DC}>At dawn</dc:description>"
        '<DateTimeOriginal xmlns="http://ns.adobe.com/exif/1.0/">'
        "2024-01-01T01:00:00+01:00</DateTimeOriginal>"
    )
    photo.with_suffix(".xmp").write_text(EDITOR_SIDECAR % properties)
    [post] = recommender.read(photo.parent)
    assert (post.description, post.time) == ("At dawn", 1704067200)


def test_a_directory_without_media_is_an_error(tmp_path):
    with pytest.raises(recommender.ReadError, match="no image, audio or video"):
        recommender.read(tmp_path)
