"""Bytes to text, the same way for every input and the config."""

import codecs
import re

from benchlake.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# With `surrogateescape`, a byte that is not UTF-8 arrives as one of these code points.
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")
_WESTERN_SIGNS = frozenset("\xa0µ±°²³×·©®§£€–—‘’“”…«»")


def wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32 by the byte order mark, or UTF-16 by the zero byte beside each ASCII character."""
    for mark, name in _MARKS:
        if data.startswith(mark):
            return name
    even, odd = data[0:1024:2], data[1:1024:2]
    for high, low, name in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if high.count(0) * 2 > len(high) and low.count(0) * 10 < len(low):
            return name
    return None


def decode(data: bytes, file: str, encoding: str = "") -> str:
    """The text of `data`, without byte order marks and with `\\n` line ends.

    `encoding` is used for data that is not Unicode. Without it only Western accents and signs are
    taken as Windows-1252, because other code pages cannot be told apart.
    """
    wide = wide_encoding(data)
    try:
        text = data.decode(wide or "utf-8")
    except UnicodeDecodeError as error:
        if wide:
            raise InputError(
                file, f"damaged or cut-off {wide.upper()} text", f"byte {error.start}"
            ) from error
        text = _legacy(data, file, encoding)
    text = text.replace("\ufeff", "")  # files joined with `cat` have one at each seam
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text


def _legacy(data: bytes, file: str, encoding: str) -> str:
    if encoding:
        try:
            return data.decode(encoding)
        except UnicodeError as error:
            raise InputError(file, f"neither UTF-8 nor {encoding} text") from error
    text = data.decode("utf-8", "surrogateescape")

    def western(stray: re.Match[str]) -> str:
        guess = stray[0].encode("utf-8", "surrogateescape").decode("cp1252", "replace")
        around = text[max(stray.start() - 1, 0) : stray.end() + 1]
        in_word = len(guess) <= 2 and re.search("[A-Za-z]", around)
        if len(guess) <= 3 and all(c in _WESTERN_SIGNS or (in_word and "À" <= c <= "ÿ") for c in guess):
            return guess
        line = text.count("\n", 0, stray.start()) + 1
        raise InputError(file, "not UTF-8 or UTF-16 text; save it as UTF-8", f"line {line}")

    return _STRAY_BYTES.sub(western, text)
