"""The one exception that the client raises for a failed request."""


class Error(Exception):
    """The daemon's problem document. A failure on this side has `status` 0, and a code of its own."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status = status
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.code})" if self.status else self.detail


def unreachable(detail: str) -> Error:
    return Error(0, "unreachable", detail)
