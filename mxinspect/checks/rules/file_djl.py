from mxinspect.checks.finding import Rule
from mxinspect.checks.unreadable import unreadable_file_finder
from mxinspect.checks.wording import INVALID_FILE

RULE = Rule(
    code="file-djl",
    severity="error",
    title="Deep Java Library's own format",
    cause="DJL saves the blocks that it trains with the extension `.params`, in a format that starts "
    "`DJL@`. There is no MXNet graph to go with it.",
    remedy="Load it with DJL.",
    stock=(INVALID_FILE,),
)

find = unreadable_file_finder(RULE)
