from benchlake.cli.common import Common, print_json


def command(common: Common) -> None:
    """Write a config that explains every key."""
    from benchlake.config.template import write_template

    path = write_template(common.config, lake=common.lake, site=common.site)
    if common.json:
        print_json({"config": str(path)})
    else:
        print(f"Wrote {path}. Add your [[sources]], then: benchlake run")
