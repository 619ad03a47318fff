"""Fingerprints of models, from their files alone. Nothing in a model is ever unpickled or run."""

from benchlake.models.differences import Difference, diff
from benchlake.models.discovery import find_models
from benchlake.models.rows import fingerprint

__all__ = ["Difference", "diff", "find_models", "fingerprint"]
