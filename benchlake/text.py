"""Bytes to text, the same way for every input and the config."""

import codecs

from benchlake.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes, file: str) -> str:
    """The text of `data`, without a byte order mark and with `\\n` line ends."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise InputError(file, "not UTF-8 or UTF-16 text; save it as UTF-8", f"byte {error.start}") from error
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
