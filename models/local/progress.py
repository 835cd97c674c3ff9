"""Progress messages for a download or a conversion."""

from collections.abc import Callable

Notify = Callable[[str], None]


def progress(action: str, millions: str, notify: Notify) -> Callable[[int, int], None]:
    """Report each tenth once, so that a log stays short."""
    reported = -1

    def report(done: int, total: int) -> None:
        nonlocal reported
        if total and (tenth := 10 * done // total) > reported:
            reported = tenth
            notify(f"{action}: {done / 1e6:,.0f} of {total / 1e6:,.0f} {millions}")

    return report
