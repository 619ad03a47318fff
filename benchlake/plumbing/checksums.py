"""CRC-32C, and the masked form that TensorFlow stores in checkpoints and TFRecords."""

import google_crc32c


def crc32c(data: bytes | memoryview, running: int = 0) -> int:
    """The CRC of `data`, or of a stream that `data` continues when `running` is its CRC so far."""
    return int(google_crc32c.extend(running, data))


def mask(crc: int) -> int:
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def masked_crc32c(data: bytes) -> int:
    return mask(crc32c(data))
