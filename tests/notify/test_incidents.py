"""First-night messages for files, routes, and the stages of an incident."""

from dataclasses import replace

import pytest

from benchlake.config.notify import NotifySettings, Route
from benchlake.nights.collection import Failure
from benchlake.notify.delivery import notify_night
from benchlake.notify.life import report_stages
from benchlake.notify.targets import url_targets
from benchlake.upkeep.derived import update_derived
from tests.support.lakes import LakeBuilder
from tests.support.webhooks import webhook

QUIET = [1.0, 1.01, 0.99] * 2


class Nights:
    def __init__(self, folder, settings, earlier=QUIET, names=("sort",)):
        self.lake, self.count, self.names, self.stages = LakeBuilder(folder), len(earlier), names, []
        self.config = self.lake.config.model_copy(update={"notify": settings})
        self.lake.add_history(dict.fromkeys(names, earlier))

    def add(self, value, failures=()):
        night = self.lake.add_history({name: [value] for name in self.names}, self.count)
        self.count += 1
        update_derived(self.lake.store, self.config)
        night = replace(night, failures=list(failures))
        assert notify_night(self.lake.store, self.config, night, url_targets(self.config)) == []
        report_stages(self.lake.store, self.config, lambda stage: self.stages.append(stage.name))


def titles(hook):
    return [message["title"].removeprefix("benchlake: ") for message in hook.messages]


def test_a_doubling_is_told_on_its_first_night_and_so_is_its_end(tmp_path):
    with webhook() as hook:
        nights = Nights(tmp_path, NotifySettings(urls=[hook.url]), [2 * value for value in QUIET])
        nights.add(4.2)
        assert "sort time: 2 s → 4.2 s" in hook.messages[0]["message"]
        nights.add(2)
        nights.add(2)
        assert titles(hook) == ["1 unconfirmed step", "1 step gone away"]
        assert nights.stages == ["suspected", "withdrawn"]


@pytest.mark.slow
def test_a_doubling_that_lasts_is_told_once_but_again_if_it_had_gone(tmp_path):
    with webhook() as hook:
        nights = Nights(tmp_path, NotifySettings(urls=[hook.url]), QUIET * 2)
        for value in (2.1, 1, 1, 1, *[13] * 6):
            nights.add(value)
        assert titles(hook) == ["1 unconfirmed step", "1 step gone away", "1 unconfirmed step"]
        assert nights.stages[-1] == "confirmed"


@pytest.mark.parametrize(
    ("earlier", "value"), [(QUIET, 1.9), ([*QUIET, 1.8, *QUIET[:3]], 2.5), (QUIET[:3], 13), (QUIET, 0.3)]
)
def test_other_first_nights_wait(tmp_path, earlier, value):
    with webhook() as hook:
        Nights(tmp_path, NotifySettings(urls=[hook.url]), earlier).add(value)
        assert hook.messages == []


def test_owners_get_their_benchmarks_and_the_rest_goes_to_all(tmp_path):
    with webhook() as general, webhook() as owner, webhook() as other:
        routes = [
            Route(benchmarks=["so*"], urls=[owner.url]),
            Route(suites=["storage"], benchmarks=["so*"], urls=[other.url]),
        ]
        nights = Nights(tmp_path, NotifySettings(urls=[general.url], routes=routes))
        nights.add(3, [Failure("kernels", "failed", "no")])
        nights.add(1)
        assert (titles(general), titles(other)) == (["1 failure"], [])
        assert titles(owner) == ["1 unconfirmed step", "1 step gone away"]


@pytest.mark.slow
def test_an_incident_that_no_route_owns_wholly_goes_to_both(tmp_path):
    with webhook() as general, webhook() as owner:
        settings = NotifySettings(urls=[general.url], routes=[Route(benchmarks=["sort"], urls=[owner.url])])
        Nights(tmp_path, settings, names=("sort", "hash")).add(3)
        assert titles(general) == titles(owner) == ["1 unconfirmed step"]
