"""Finds secrets that nobody named: by what stands before them, and by Kingfisher's rules for tokens.

A value never reaches over a quote, a separator or a line end, so a masked JSON or CSV file keeps its
structure. The patterns suit both `re` and RE2, which is far quicker on a large file but must be imported.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import Any

from benchlake.secrets.names import is_secret, looks_random

Span = tuple[int, int]
_LARGE, _HUGE = 1 << 15, 1 << 24
_SHAPES = bytes.maketrans(b"123456789\n", b"000000000,")
_END = r"""\s\x00"'`\\,;|"""
_BARE = rf"[\d.+-]*[^\d.+\-eE{{\[(=:{_END}][^{_END}]*|[\d.+-]*[eE][\d.+-]*[^\d.+\-{_END}][^{_END}]*"
"""Anything but a number."""
_FIRST = r"""[^\s"'\\,;:|}\]]"""
"""After a closing quote comes none of these."""
_VALUE = rf"""(?:\\"{_FIRST}[^\n"\\]*|"{_FIRST}(?:[^\n"\\]|\\.)*|'{_FIRST}[^\n"'\\]*|""[^{_END}]+|{_BARE})"""
_WORD = "token|secret|pass(?:word|wd|phrase)?|pwd?|[_-]pat|auth|credentials?|webhook|cookie|sig|signature"
_NAME = rf"(?:{_WORD}|[a-z_-]key)(?:[_-][\w-]{{0,30}})?"
_PLACES = "|".join(
    (
        rf"""(?:bearer |authorization\\?["']?[:=] ?\\?["']?(?:[a-z]{{3,9}} )?)(?P<header>[^{_END}]+)""",
        rf"""://(?P<account>[^/?{_END}]+|[^/:@{_END}]*:\d*[^\d/?{_END}][^\s\x00/"\\]{{0,200}})@""",
        rf"""(?:\s-u|--user)[ =]\\?["']?[\w.@-]+:(?P<login>[^{_END}]+)""",
        r"\b(?P<token>gh[pousr]_[a-z\d]{20,}|github_pat_\w{20,}|xox[abeprs]-[\w-]{10,}|glpat-[\w-]{20,}"
        r"|hf_[a-z\d]{30,}|(?-i:A[KS]IA[A-Z\d]{16}))",  # the scanner passes over those that seem made up
        rf"""(?:(?P<option>-[\w-]{{0,40}}?{_NAME})(?: +|\\?["'],\s*)|(?P<name>{_NAME})\\?["']? ?[:=] ?)"""
        rf"(?P<value>{_VALUE})",
        r"(?:--password[ =]|(?-i:PASSWORD|_PWD)=)(?P<digits>\d{4,})",
        r"(?:/api/webhooks/\d+/|wandb login )(?P<key>[\w-]{30,})",
        rf"""\s-[ap] ?\\?["']?(?P<short>[^$\-{_END}][^{_END}]*)""",
    )
)
_BEFORE_SHORT = re.compile(
    rb"(?:(?:mysql|mariadb)[^\n\"|;&]* -p|sshpass -p ?|(?:docker login|mongosh)[^\n\"|;&]* -p ?"
    rb"|(?:redis|valkey)-[^\n\"|;&]* -a )\\?[\"']?\Z"
)
"""Only for these programs is `-p` or `-a` a password."""
_LONG_WORD = re.compile(rb"\\.|([\w+/=.-]{16,})")
_NAME_START = re.compile(rb"[/?&]?[\w.-]*\Z")
_PORTS = re.compile(r"[\d.:]+")
_PLAIN = re.compile(r"[A-Za-z_ /-]+\d{0,3}|[\d.]+ ?[A-Za-zµ/%]+")


def find(data: bytes, scan: bool) -> list[Span]:
    """Without `scan`, a short text needs only the standard library."""
    spans = list(by_place(data))
    if scan and _is_worth_scanning(data):
        starts = [start for start, _ in spans]
        spans += [word for words in _scanned(data, starts) for word in words]
    return spans


def _is_worth_scanning(data: bytes) -> bool:
    """Loading the rules takes as long as looking through a huge text for a random word. Most cells of a
    result differ only in their digits, so each shape is looked at once."""
    if len(data) > _HUGE or (len(data) > _LARGE and _scanner.cache_info().currsize):
        return True
    shapes = data.translate(_SHAPES)
    for separator in (b"}", b","):  # whole records first, which leaves far fewer cells
        shapes = b",".join(set(shapes.split(separator)))
    return any(_random_words(shapes, 0, len(shapes)))


@cache
def _places(is_large: bool) -> Any:
    if not is_large:
        return re.compile(f"(?i){_PLACES}".encode())
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return re2.compile(f"(?i){_PLACES}".encode(), options)


def by_place(data: bytes) -> Iterator[Span]:
    search, at = _places(len(data) > _LARGE).search, 0
    while found := search(data, at):
        match = _places(False).match(data, found.start())
        spans = list(_secrets_in(match)) if match else []
        yield from spans
        at = spans[-1][1] if spans else found.start() + 1


def _secrets_in(match: re.Match[bytes]) -> Iterator[Span]:
    kind = match.lastgroup or ""
    (start, end), text = match.span(kind), match[kind].decode("latin-1")
    if kind == "value":
        yield from _setting(match, text)
    elif kind == "account":
        user, colon, password = text.partition(":")
        is_web = match.string.endswith((b"http", b"https"), 0, match.start())
        if looks_random(user) or (is_web and not password and len(user) >= 8):
            yield start, start + len(user)
        if password and not password.startswith("$"):
            yield start + len(user + colon), end
    elif kind == "short":
        if _BEFORE_SHORT.search(match.string, max(start - 200, 0), start) and not _PORTS.fullmatch(text):
            yield start, end
    elif kind == "header":
        is_named = match[0].lower().startswith(b"authorization")
        if len(text) >= 8 and not text.startswith("$") and (is_named or not _PLAIN.fullmatch(text)):
            yield start, end
    elif kind != "login" or not (text.isdigit() or text.startswith("$")):  # `docker run -u 1000:1000`
        yield start, end


def _setting(match: re.Match[bytes], text: str) -> Iterator[Span]:
    """`--token VALUE`, `MYSQL_PWD=VALUE`, `"api_key": "VALUE"` and the like."""
    before = _NAME_START.search(match.string, max(match.start() - 60, 0), match.start())
    name = ((before[0] if before else b"") + (match["name"] or match["option"])).decode()
    is_option, is_parameter = name.startswith("-"), name.startswith("/")
    if not is_option and match["option"]:  # the end of a word such as `first-token`
        return
    value = text.lstrip("\\\"'")
    start = match.end() - len(value)
    if value == text:
        value = re.split(r"[&/]" if is_parameter else r"&[\w.-]+=|[&)\]}]+$", value)[0]
    # A lexer's `token=identifier` is none, and neither is the next option.
    is_meant = is_option or name.isupper() or (not is_parameter and re.search("(?i)pass|pwd|^[?&]", name))
    if value.startswith("--") or (not is_meant and _PLAIN.fullmatch(value) and not looks_random(value)):
        return
    if is_secret(name.lstrip("/?&"), value):
        yield start, start + len(value)


def _random_words(data: bytes, start: int, end: int) -> Iterator[Span]:
    for word in _LONG_WORD.finditer(data, start, end):
        if word[1] and looks_random(word[1].decode()):
            yield word.span()


def _scanned(data: bytes, taken: list[int]) -> Iterator[Iterator[Span]]:
    """Of a finding such as a whole address or key file, only the random parts count. So a text without
    any need not wait for the rules to load."""
    for finding in _scanner().scan(data):
        secret = finding.secret.encode()
        start = data.find(secret, finding.location["start_offset"])
        if finding.visible and "generic" not in finding.rule_id and start >= 0:
            end = start + len(secret)
            if bisect_left(taken, start) == bisect_left(taken, end):  # else its secret part is known
                yield _random_words(data, start, end)


@cache
def _scanner() -> Any:
    """Scanning is offline: nothing here asks a provider whether a token is valid."""
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
