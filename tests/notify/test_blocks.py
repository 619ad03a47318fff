"""The notify task, with real Prefect blocks."""

import logging

import pytest

from benchlake.config.notify import NotifySettings
from benchlake.nights.collection import Failure
from tests.support.lakes import LakeBuilder
from tests.support.webhooks import TOKEN, webhook

pytestmark = [
    pytest.mark.usefixtures("prefect_server"),
    pytest.mark.filterwarnings("ignore:.*without a flow run id"),
]


def test_a_long_message_is_split_for_a_block(tmp_path, monkeypatch):
    from prefect.blocks.notifications import DiscordWebhook

    from benchlake.tasks.notify import notify

    lake = LakeBuilder(tmp_path)
    night = lake.collect(failures=[Failure(f"source-{n}", "silent", "a reason " * 50) for n in range(5)])
    config = lake.config.model_copy(update={"notify": NotifySettings(blocks=["discord-webhook/long"])})
    with webhook() as hook:
        monkeypatch.setattr("apprise.plugins.discord.NotifyDiscord.notify_url", f"http://{hook.place}/")
        DiscordWebhook(webhook_id="1" * 18, webhook_token="t" * 64).save("long", overwrite=True)
        assert notify(config, night) == []
    parts = [message["content"] for message in hook.messages]
    assert len(parts) > 1 and max(map(len, parts)) <= 2000


def test_blocks_are_told_once_and_a_dead_one_later(tmp_path, caplog):
    from prefect.blocks.notifications import CustomWebhookNotificationBlock, SlackWebhook
    from prefect.blocks.system import Secret

    from benchlake.tasks.notify import notify

    lake = LakeBuilder(tmp_path)
    night = lake.collect(failures=[Failure("<b>{{token}}", "silent", "wrote nothing")])
    names = ["custom-webhook/own", "slack-webhook/through-apprise", "slack-webhook/absent", "secret/other"]
    config = lake.config.model_copy(update={"notify": NotifySettings(blocks=names)})
    with webhook() as own, webhook() as other:
        CustomWebhookNotificationBlock(
            name="own",
            url=f"http://{own.place}/{{{{token}}}}",
            json_data={"message": "{{subject}}: {{body}}"},
            secrets={"token": TOKEN},
        ).save("own", overwrite=True)
        SlackWebhook(url=other.url).save("through-apprise", overwrite=True)
        Secret(value="x").save("other", overwrite=True)
        caplog.set_level(logging.INFO)
        own.status = other.status = 500
        problems = notify(config, night)
        causes = ["HTTP status 500", "HTTP status 500", "no such block", "not a notification block"]
        assert [cause for cause, problem in zip(causes, problems, strict=True) if cause not in problem] == []
        own.status = other.status = 200
        assert [len(notify(config, night)) for _ in range(2)] == [2, 2]
    for (message,) in (own.messages, other.messages):
        assert "wrote nothing" in message["message"] and "<b>" not in message["message"]
    assert TOKEN not in repr([problems, caplog.text, own.messages, other.messages])


def test_a_lake_that_is_gone_does_not_fail_the_task_and_is_told(tmp_path):
    from benchlake.tasks.notify import notify

    lake = LakeBuilder(tmp_path)
    with webhook() as hook:
        changes = {"notify": NotifySettings(urls=[hook.url]), "lake": str(tmp_path / "gone")}
        (problem,) = notify(lake.config.model_copy(update=changes), lake.collect())
    assert "no lake here" in problem and "no lake here" in hook.messages[0]["message"]
