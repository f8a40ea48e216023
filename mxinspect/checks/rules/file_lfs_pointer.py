from mxinspect.checks.finding import Rule
from mxinspect.checks.unreadable import unreadable_file_finder
from mxinspect.checks.wording import INVALID_FILE, NOT_A_GRAPH

RULE = Rule(
    code="file-lfs-pointer",
    severity="error",
    title="A Git LFS pointer in place of the file",
    cause="The repository was cloned without Git LFS, or downloaded as a zip, so the file is three lines of "
    "text that stand for the real one.",
    remedy="Run `git lfs install` and `git lfs pull` in a clone of the repository.",
    stock=(INVALID_FILE, NOT_A_GRAPH),
)

find = unreadable_file_finder(RULE)
