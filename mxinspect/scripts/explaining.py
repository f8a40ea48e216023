"""`mxinspect.explain`."""

import traceback
from contextlib import suppress

from mxinspect.errors import WrongCall
from mxinspect.scripts.explanation import Explanation
from mxinspect.scripts.pasted import explain_text


def explain(error_or_text: BaseException | str) -> Explanation:
    """The causes of one of MXNet's errors, and what to do next.

    Text needs no MXNet and no files, and gives the likely causes. An exception that still has its traceback
    leads to the files and the block of the call that failed, which are then checked.
    """
    if isinstance(error_or_text, str):
        return explain_text(error_or_text)
    if not isinstance(error_or_text, BaseException):
        raise WrongCall(f"explain takes an exception or its text, not {type(error_or_text).__name__}.")
    from mxinspect.scripts.diagnosing import diagnose

    with suppress(Exception):  # the files or the block may be past checking, and the text still tells much
        if found := diagnose(error_or_text):
            return found
    return explain_text("".join(traceback.format_exception(error_or_text)))
