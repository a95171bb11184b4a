"""The shapes that the fields with a model's answer must have.

Read tolerantly, a field of another shape would be an empty answer, and count against the model.
"""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from redraft.models.openai.json_fields import Json, MalformedBody


class Shape(BaseModel):
    model_config = ConfigDict(defer_build=True)

    @classmethod
    def check(cls, value: Json) -> None:
        """Raises MalformedBody, which names the first field that is missing or of another type."""
        try:
            cls.model_validate(value)
        except ValidationError as error:
            path = error.errors()[0]["loc"]
            # The path also holds indices, and the names of a union's members.
            fields = [step for step in path if isinstance(step, str) and step.isidentifier()]
            name = ".".join(field for field in fields if field != "str")
            raise MalformedBody(f"{name} is missing or of the wrong type") from None


class _ContentPart(Shape):
    type: str = "text"
    text: str | None = None

    @model_validator(mode="after")
    def _has_its_text(self) -> Self:
        if self.type in ("text", "output_text") and self.text is None:
            raise ValueError("a text part has no text")
        return self


class _ToolCall(Shape):
    function: dict[str, Any] | None = None
    custom: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _calls_something(self) -> Self:
        if not (self.function or self.custom):
            raise ValueError("a call has no function")
        return self


class _Message(Shape):
    content: str | list[_ContentPart] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None
    function_call: dict[str, Any] | None = None


class ChatChoice(Shape):
    """A choice from /chat/completions."""

    finish_reason: str | None = None
    message: _Message


class TextChoice(Shape):
    """A choice from /completions."""

    finish_reason: str | None = None
    text: str | None


class _OutputItem(Shape):
    type: str
    call_id: str | None = None
    content: list[_ContentPart] | None = None


class ResponsesBody(Shape):
    """A body from /responses."""

    output: list[_OutputItem]
