"""The ways in which a command can stop. None of them ever counts against a model."""


class RedraftError(Exception):
    """Carries one line for the user, and the exit status that goes with it."""

    exit_status = 1


class InputError(RedraftError):
    """The user's input is wrong: the same command would fail again."""

    exit_status = 2


class RunStopped(RedraftError):
    """Nothing more can be done for now (a bad key, a spent budget, a full disk). Resumable."""


class SampleFault(RedraftError):
    """One request or check failed for good through no fault of the model. The others go on."""


class NotReady(RunStopped):
    """A task needs something that this machine lacks. Names the command that brings it."""
