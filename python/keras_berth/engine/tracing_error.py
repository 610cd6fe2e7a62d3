"""The error for what a traced step cannot hold."""

import sys
import traceback


def _users_line() -> str:
    """The innermost line that is neither a library's nor Berth's."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        is_installed = "-packages" in frame.f_code.co_filename
        if not is_installed and package not in {"keras", "keras_berth", *sys.stdlib_module_names}:
            place = traceback.FrameSummary(frame.f_code.co_filename, line, frame.f_code.co_name)
            return f"\n  at {place.filename}:{line}, in {place.name}: {place.line}"
    return ""


class TracingError(TypeError):
    """Something needs a tensor's values while a step is traced, before there are any."""

    @classmethod
    def of(cls, what: str, remedy: str) -> "TracingError":
        return cls(
            f"{what} needs a tensor's values, so it cannot be part of a traced step. {remedy}, "
            f"or compile the model with run_eagerly=True, which is much slower.{_users_line()}"
        )
