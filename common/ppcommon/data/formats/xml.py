"""Parsing XML without entities, DTDs or the network."""

from typing import Any

from lxml import etree

from ppcommon.errors import UserError
from ppcommon.text import read_bytes

Element = Any


def read_xml(path: str) -> Element:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True)
    try:
        root = etree.fromstring(read_bytes(path).lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        raise UserError(f"{path}: not valid XML: {error.msg}") from None
    definitions = root.getroottree().docinfo.internalDTD
    if definitions is not None and definitions.entities():
        raise UserError(f"{path}: XML entities are not read.")
    if root.tag.startswith("{"):  # a default namespace would hide every element from its name
        for element in root.iter(etree.Element):
            element.tag = element.tag.rpartition("}")[2]
    return root
