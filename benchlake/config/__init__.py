"""`benchlake.toml`: one module a section."""

from benchlake.config.load import load_config
from benchlake.config.model import Config

__all__ = ["Config", "load_config"]
