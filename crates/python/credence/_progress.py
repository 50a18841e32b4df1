"""Progress bars. They go to `sys.stderr`, since a notebook shows nothing else."""

import sys

_shown: bool | None = None


def show_progress(shown: bool | None) -> None:
    """Sets whether work of over a second shows a bar. With None, it does in a terminal or a notebook."""
    global _shown
    _shown = shown


class Bar:
    def __init__(self) -> None:
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self.is_shown = is_watched if _shown is None else _shown
        self.line = ""

    def draw(self, stage: str, done: int, total: int | None, seconds: float) -> None:
        if total:
            filled = 30 * min(done, total) // total
            self._write(f"{stage} [{'#' * filled:-<30}] {done / total:.0%}, {seconds:.0f} s")
        else:
            self._write(f"{stage}{f' {done:,}' if done else ''}, {seconds:.0f} s")

    def clear(self) -> None:
        self._write("")

    def _write(self, line: str) -> None:
        if self.is_shown and line != self.line:
            print(f"\r{line:<{len(self.line)}}\r", end="", file=sys.stderr, flush=True)
            self.line = line
