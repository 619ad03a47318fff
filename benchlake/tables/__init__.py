"""Every table of the lake. A new column is a change of format: it needs a migration."""

from benchlake.tables import changes, comparisons, core, io, models, pipelines
from benchlake.tables.spec import Table

TABLES: dict[str, Table] = {
    table.name: table
    for module in (core, io, pipelines, models, comparisons, changes)
    for table in module.TABLES
}
