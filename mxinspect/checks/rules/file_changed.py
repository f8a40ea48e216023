from mxinspect.checks.finding import Rule
from mxinspect.checks.unreadable import unreadable_file_finder

RULE = Rule(
    code="file-changed",
    severity="error",
    title="A file changed after it was opened",
    cause="Values are read from the params file when they are needed, and it has been replaced, changed or "
    "removed since it was opened.",
    remedy="Open the checkpoint again.",
    stock_note="MXNet reads a whole file at once, so this cannot happen there.",
)

find = unreadable_file_finder(RULE)
