from mxinspect.checks.finding import Rule
from mxinspect.checks.unreadable import unreadable_file_finder

RULE = Rule(
    code="file-missing",
    severity="error",
    title="A file is not there",
    cause="Nothing is at that path, or the folder or archive holds no symbol or params file, or there is "
    "none of that epoch.",
    remedy="Check the path. The message lists the checkpoints or epochs that are nearby.",
    stock=("No such file or directory",),
)

find = unreadable_file_finder(RULE)
