"""A sample's conversation as chat messages."""

from redraft.manifest import Run
from redraft.records import Message, SampleKey
from redraft.report.transcripts import exchanges, first_prompt, system_prompt


def as_chat(run: Run, key: SampleKey) -> list[Message] | None:
    """Up to the last checked reply. None if there is none, or the first prompt was not recorded.

    It holds what that reply saw, so a resampled one follows the first prompt directly.
    """
    checked = [exchange for exchange in exchanges(run, key) if exchange.attempt]
    if not checked or (prompt := first_prompt(run, key)) is None:
        return None
    system = system_prompt(run)
    opening = [Message(role="system", content=system)] if system else []
    opening.append(Message(role="user", content=prompt))
    chat: list[Message] = []
    for reply, _ in checked:
        if reply.feedback is None:
            chat = [*opening]
        else:
            call = chat[-1].tool_call
            chat.append(
                Message(role="tool" if call else "user", content=reply.feedback, tool_call=call)
            )
        chat.append(Message(role="assistant", content=reply.text, tool_call=reply.tool_call))
    return chat
