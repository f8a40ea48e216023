from mxinspect.checks.finding import Rule
from mxinspect.checks.unreadable import unreadable_file_finder
from mxinspect.checks.wording import INVALID_FILE

RULE = Rule(
    code="file-truncated",
    severity="error",
    title="A file is cut short",
    cause="A download, a copy or a save stopped early. The message says where, and in which array. Names "
    "come last in a params file, so the arrays before the cut have none.",
    remedy="Get the file again. The missing values cannot be recovered.",
    stock=(INVALID_FILE,),
    stock_note="On a cut symbol file MXNet's JSON reader fails, in words that depend on where the cut is.",
)

find = unreadable_file_finder(RULE)
