"""The three routes on which a model can be asked."""

from enum import StrEnum

from redraft.models.openai.json_fields import Json


class Route(StrEnum):
    CHAT = "/chat/completions"
    COMPLETIONS = "/completions"
    RESPONSES = "/responses"


def route_of(body: Json) -> Route:
    """The route that takes a request's body."""
    if "messages" in body:
        return Route.CHAT
    if "prompt" in body:
        return Route.COMPLETIONS
    return Route.RESPONSES


def token_limit_in(body: Json) -> int | None:
    """The token limit that a request's body sets, under whichever name."""
    return (
        body.get("max_tokens") or body.get("max_completion_tokens") or body.get("max_output_tokens")
    )
