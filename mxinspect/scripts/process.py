"""What `mxinspect python` does inside the process that runs the script."""

import sys
from types import TracebackType

from mxinspect.scripts.session import Session


def start() -> None:
    session, print_traceback = Session(), sys.excepthook

    def excepthook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        print_traceback(kind, error, traceback)
        if explanation := session.explanation_of(error):
            print(f"\n{explanation}", file=sys.stderr)

    sys.excepthook = excepthook
