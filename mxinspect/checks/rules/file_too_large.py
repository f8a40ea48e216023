from mxinspect.checks.finding import Rule
from mxinspect.checks.unreadable import unreadable_file_finder

RULE = Rule(
    code="file-too-large",
    severity="error",
    title="A file is past a limit",
    cause="The file, or a count or length in it, is far beyond any real checkpoint, and reading it could "
    "exhaust memory. [Files](files.md) lists the limits.",
    remedy="Get the file again. If it really is this large, mxinspect cannot open it.",
    stock_note="MXNet has no such limits, and tries to allocate what the file asks for.",
)

find = unreadable_file_finder(RULE)
