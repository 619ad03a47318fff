"""All derived data, in the order in which it depends on itself."""

from benchlake.config import Config
from benchlake.derive.changes import update_changes
from benchlake.derive.comparisons import update_comparisons
from benchlake.lake import Store
from benchlake.lake.series import update_history


def update_derived(store: Store, config: Config, rebuild: bool = False) -> None:
    update_history(store, rebuild)
    update_comparisons(store, config, rebuild)
    update_changes(store, config, rebuild)
