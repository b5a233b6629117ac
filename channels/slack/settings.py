from typing import Annotated, Self

from pydantic import model_validator

from mercury_bot.channel import Credential, Env, Url

from ..chat.runtime import ChatSettings


class SlackSettings(ChatSettings):
    bot_token: Annotated[Credential | None, Env("SLACK_BOT_TOKEN")] = None
    app_token: Annotated[Credential | None, Env("SLACK_APP_TOKEN")] = None
    signing_secret: Annotated[Credential | None, Env("SLACK_SIGNING_SECRET")] = None
    api_url: Annotated[Url, Env("SLACK_API_URL")] = "https://slack.com/api/"
    allow_guests: Annotated[bool, Env("SLACK_ALLOW_GUESTS")] = False
    allow_outsiders: Annotated[bool, Env("SLACK_ALLOW_OUTSIDERS")] = False
    agent: Annotated[bool, Env("SLACK_AGENT")] = False

    @model_validator(mode="after")
    def _can_hear(self) -> Self:
        if self.bot_token and not (self.app_token or self.signing_secret):
            raise ValueError(
                "set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for the Events API."
            )
        return self
