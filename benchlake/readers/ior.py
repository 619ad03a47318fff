"""IOR's output, as text or JSON."""

from benchlake.readers import ior_json, ior_text
from benchlake.readers.base import Document
from benchlake.results import Result

FORMAT = "ior"
FORMATS = (ior_text.FORMAT, ior_json.FORMAT)


def recognise(document: Document) -> bool:
    return ior_json.recognise(document) or ior_text.recognise(document)


def read(document: Document) -> list[Result]:
    return ior_json.read(document) if ior_json.recognise(document) else ior_text.read(document)
