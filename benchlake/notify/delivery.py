"""Sends each target one message a night, and each piece of news once."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from benchlake.config import Config
from benchlake.config.notify import NotifySettings
from benchlake.errors import BenchlakeError
from benchlake.judge.scope import of_collection
from benchlake.judge.view import LakeView
from benchlake.lake import Store, open_lake
from benchlake.lake.events import read_events, record_event
from benchlake.nights.collection import Collection
from benchlake.notify import incidents, news
from benchlake.notify.messages import Message, News, compose
from benchlake.notify.outbox import Outbox
from benchlake.notify.targets import Target, deliver


def notify_night(
    store: Store, config: Config, collection: Collection, targets: Sequence[Target]
) -> list[str]:
    """Send each target what it has not been told. Returns a problem for each that could not be reached.

    A message is sent and then recorded, so a crash may repeat one but never loses one.
    """
    if not targets:
        return []

    def is_for(item: News, target: Target, told: set[str]) -> bool:
        return item.follows in told if item.follows else target in _addressees(item, config.notify, targets)

    with store.lock("notify"):
        outbox = Outbox.load(store)
        found = of_collection(LakeView(store, config), collection)
        outbox.add(news.of_variants(found, outbox.regressed))
        outbox.add([*news.of_successions(found), *news.of_budgets(found, outbox.regressed)])
        if collection.kind != "backfill":  # an old file that cannot be read is no failed night
            outbox.add(news.of_broken(found, outbox.regressed))
            outbox.add(news.of_collection(store, config, collection))
        events = read_events(store, "notification")
        kinds = {event.subject: event.data.get("about", "") for event in events}
        outbox.add(incidents.of_ended(found.view, kinds))
        outbox.save(store)
        items = [*incidents.of_incidents(found, kinds), *outbox.items]
        problems = []
        for target in targets:
            told = {event.subject for event in events if event.data.get("target") == target.key}
            owed = [item for item in items if item.key not in told and is_for(item, target, told)]
            if owed and (problem := _problem(target, compose(owed, config))):
                problems.append(f"{problem}; the next run will send it again")
            else:
                _record(store, target, owed)
        if not problems:
            outbox.items.clear()
            outbox.save(store)
    return problems


def notify_crash(config: Config, reason: str, targets: Sequence[Target]) -> list[str]:
    """Tell of a night that broke off. The lake may be the cause, so only an undelivered message needs it."""
    now = datetime.now(UTC)
    item = News(f"stopped-{now.isoformat()}", "failure", f"The run stopped: {reason}", now)
    message = compose([item], config)
    problems = {target: _problem(target, message) for target in _addressees(item, config.notify, targets)}
    if any(problems.values()):
        late = replace(item, text=f"The run stopped at {now:%Y-%m-%d %H:%M} UTC: {reason}")
        with suppress(BenchlakeError, OSError), (store := open_lake(config.lake)).lock("notify"):
            for target in (target for target, problem in problems.items() if not problem):
                _record(store, target, [item])
            outbox = Outbox.load(store)
            outbox.add([late])
            outbox.save(store)
    return list(filter(None, problems.values()))


def _record(store: Store, target: Target, items: Sequence[News]) -> None:
    for item in items:
        details = {"target": target.key, "about": item.kind}
        for key in (*item.includes, item.key):
            record_event(store, "notification", key, details, note=item.text, once=target.key)


def _problem(target: Target, message: Message) -> str:
    cause = deliver(target, message)
    return cause and f"could not notify {target.name}: {cause}"


def _addressees(item: News, settings: NotifySettings, targets: Sequence[Target]) -> list[Target]:
    """The owners of each of its benchmarks. What no route owns goes to the addresses of `[notify]` itself,
    as does what concerns no benchmark, such as a failure."""
    present = {target.address for target in targets}
    general = {*settings.urls, *settings.blocks}
    chosen = set() if item.benchmarks else set(general)
    for suite, benchmark in item.benchmarks:
        routes = (route for route in settings.routes if route.covers(suite, benchmark))
        owners = {address for route in routes for address in (*route.urls, *route.blocks)}
        chosen |= (owners & present) or general
    return [target for target in targets if target.address in chosen]
