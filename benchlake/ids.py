"""Short, stable names for things, made from what they are."""

import msgspec
import xxhash


def digest(*parts: object) -> str:
    """16 hex digits that depend only on `parts`: texts, numbers, times and containers of them."""
    return xxhash.xxh3_64_hexdigest(msgspec.json.encode(parts, order="deterministic"))
