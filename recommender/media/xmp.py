"""Reading and writing XMP packets."""

import re
from collections.abc import Mapping, Sequence

from lxml import etree

from recommender.errors import ReadError
from recommender.normalization import make_tag_key

NAMESPACES = {
    "cc": "http://creativecommons.org/ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "pdf": "http://ns.adobe.com/pdf/1.3/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpDM": "http://ns.adobe.com/xmp/1.0/DynamicMedia/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
}
EMPTY_PACKET = (
    f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"/></x:xmpmeta>'
).encode()

type Element = etree._Element

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def find_element(data: bytes, name: str) -> Element | None:
    """Parse the first XML element in `data` that is called `name`, in UTF-8 or UTF-16.

    What surrounds it is skipped, including any DTD, so no entity can be declared.
    """
    start_tag = f"<{name}"
    if not (match := re.search("\0?".join(start_tag).encode(), data)):
        return None
    start, encoding = match.start(), "utf-8"
    if len(match[0]) > len(start_tag):
        # Both byte orders match. UTF-16 starts at an even offset in a packet or a RIFF file.
        start, encoding = (start - 1, "utf-16-be") if start % 2 else (start, "utf-16-le")
    body, end_tag, _ = data[start:].partition(f"</{name}>".encode(encoding))
    if not end_tag:
        return None
    text = (body + end_tag).decode(encoding, "replace")
    return etree.fromstring(text, _create_parser(recover=True))


def find_packet(data: bytes) -> Element | None:
    """Prefer the optional wrapper, which may declare namespaces."""
    if (rdf := find_element(data, "rdf:RDF")) is None:
        return None
    wrapper = find_element(data, "x:xmpmeta")
    return rdf if wrapper is None else wrapper


def get_values(packet: Element, *properties: str) -> list[str]:
    """Return the values of top-level `properties`, with each one's default language first."""
    values = []
    for name in properties:
        path = "descendant-or-self::rdf:RDF/*"
        items = packet.xpath(f"{path}/{name}/*/rdf:li|{path}/{name}[not(*)]", namespaces=NAMESPACES)
        items.sort(key=lambda item: item.get(_LANGUAGE) != "x-default")
        values += [item.text or "" for item in items]
        values += packet.xpath(f"{path}/@{name}|{path}/{name}/@rdf:resource", namespaces=NAMESPACES)
    return [str(value) for value in values if value.strip()]


def update_packet(
    packet: bytes = EMPTY_PACKET,
    *,
    properties: Mapping[str, str] | None = None,
    keywords: Sequence[str] = (),
) -> bytes:
    """Return `packet` with `keywords` added to `dc:subject`, and the non-empty `properties` set.

    Everything else is kept. Raises `ReadError` if `packet` is not XMP.
    """
    try:
        root = etree.fromstring(packet, _create_parser())
    except etree.XMLSyntaxError as error:
        raise ReadError(f"The XMP is not well-formed: {error}") from None
    if (rdf := next(root.iter(_qualify("rdf:RDF")), None)) is None:
        raise ReadError("The XMP has no rdf:RDF element.")
    for name, text in (properties or {}).items():
        if text and name == "dc:creator":
            array = _ensure_array(rdf, name, "rdf:Seq")
            array[:] = [_append_item(array, text)]
        elif text:
            array = _ensure_array(rdf, name, "rdf:Alt")
            array[:] = [item for item in array if item.get(_LANGUAGE, "x-default") != "x-default"]
            item = _append_item(array, text)
            item.set(_LANGUAGE, "x-default")
            array.insert(0, item)
    existing_keys = set(map(make_tag_key, get_values(rdf, "dc:subject")))
    for keyword in keywords:
        if make_tag_key(keyword) not in existing_keys:
            existing_keys.add(make_tag_key(keyword))
            _append_item(_ensure_array(rdf, "dc:subject", "rdf:Bag"), keyword)
    if packet is EMPTY_PACKET:
        etree.indent(root)
    return bytes(etree.tostring(root.getroottree(), encoding="utf-8")) + b"\n"


def _create_parser(*, recover: bool = False) -> etree.XMLParser:
    return etree.XMLParser(resolve_entities=False, no_network=True, recover=recover)


def _qualify(name: str) -> str:
    prefix, local_name = name.split(":")
    return f"{{{NAMESPACES[prefix]}}}{local_name}"


def _ensure_array(rdf: Element, name: str, array_name: str) -> Element:
    """Return the array of the property `name`. A plain value becomes the array's first item."""
    tag = _qualify(name)
    if (array := rdf.find(f"*/{tag}/*")) is not None:
        return array
    if (element := rdf.find(f"*/{tag}")) is None:
        if (parent := next((child for child in rdf if child.get(tag)), None)) is None:
            parent = rdf.find(_qualify("rdf:Description"))
        if parent is None:
            parent = etree.SubElement(rdf, _qualify("rdf:Description"), {_qualify("rdf:about"): ""})
        prefix = name.partition(":")[0]
        element = etree.SubElement(parent, tag, nsmap={prefix: NAMESPACES[prefix]})
        element.text = parent.attrib.pop(tag, None)
    array = etree.SubElement(element, _qualify(array_name))
    if element.text and element.text.strip():
        _append_item(array, element.text)
    element.text = None
    return array


def _append_item(array: Element, text: str) -> Element:
    item = etree.SubElement(array, _qualify("rdf:li"))
    item.text = _ILLEGAL_IN_XML.sub("", text)
    return item
