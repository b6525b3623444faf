"""The failures that are the user's to mend. Each is shown as one message, with no traceback."""

BAD_INPUT = 2  # The exit status.


class InputError(Exception):
    """A file, option or workload folder is wrong. Says what was found, where, and what to do."""


class TooLarge(InputError):
    """An array would not fit in memory, or kernels could not index it."""


class Unavailable(Exception):
    """A backend or an implementation cannot run here, or cannot take this problem."""

    def __init__(self, reason: str, remedy: str = "") -> None:
        super().__init__(reason, remedy)
        self.reason = reason
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.reason}; to mend it: {self.remedy}" if self.remedy else self.reason


class RankFailed(Exception):
    """A rank of a distributed job raised, died or fell silent, which ends the whole job."""
