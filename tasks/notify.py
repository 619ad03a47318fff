"""Notify: Apprise URLs and Prefect blocks. Nothing here can fail the night."""

import asyncio
import inspect
from functools import partial

from prefect.blocks.abstract import NotificationBlock

from benchlake.config import Config
from benchlake.errors import UsageError
from benchlake.lake import open_lake
from benchlake.nights.collection import Collection
from benchlake.notify import delivery
from benchlake.notify.messages import Message
from benchlake.notify.targets import Target, split_long_messages, url_targets
from benchlake.secrets import redact
from benchlake.tasks.common import single_try_task
from benchlake.tasks.events import emit_incident_events
from benchlake.tasks.internals import apprise_services, load_block

# A block cannot be told that a message is plain text, and the mail blocks send theirs as HTML.
_NO_TAGS = str.maketrans("<>", "‹›")


@single_try_task
def notify(config: Config, collection: Collection) -> list[str]:
    """Send what has not been sent yet. Returns a message for each target that could not be told."""
    try:
        emit_incident_events(config)
        targets = _targets(config)
        return delivery.notify_night(open_lake(config.lake), config, collection, targets) if targets else []
    except Exception as error:  # the results are stored and published, and must count as such
        cause = redact(str(error) or type(error).__name__)
        return [f"could not notify: {cause}", *notify_crash(config, cause)]


def notify_crash(config: Config, message: str) -> list[str]:
    """Tell of a night that broke off. It needs no lake."""
    return delivery.notify_crash(config, message, _targets(config))


def _targets(config: Config) -> list[Target]:
    names = (name for addresses in (config.notify, *config.notify.routes) for name in addresses.blocks)
    blocks = [
        Target(name, f"the block {name}", partial(_send_to_block, name), name)
        for name in dict.fromkeys(names)
    ]
    return [*url_targets(config), *blocks]


def _send_to_block(name: str, message: Message) -> None:
    import prefect.blocks.notifications  # noqa: F401  (registers the block types)

    try:
        block = load_block(name)
    except (ValueError, KeyError):
        raise UsageError("Prefect has no such block that loads; list them with: prefect block ls") from None
    if not isinstance(block, NotificationBlock):
        raise UsageError("it is not a notification block")
    split_long_messages(apprise_services(block))
    with block.raise_on_failure():
        sending = block.notify(message.body.translate(_NO_TAGS), message.title.translate(_NO_TAGS))
        if inspect.iscoroutine(sending):  # a block of another package may only be asynchronous
            asyncio.run(sending)
