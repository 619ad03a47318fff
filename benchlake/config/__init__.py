"""`benchlake.toml`: its sections and their keys. Read `model`, any section, `load`, then `template`."""

from benchlake.config.load import load_config
from benchlake.config.model import Config

__all__ = ["Config", "load_config"]
