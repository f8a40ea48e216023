from mxinspect.checks.finding import Rule
from mxinspect.checks.unreadable import unreadable_file_finder
from mxinspect.checks.wording import INVALID_FILE

RULE = Rule(
    code="file-damaged",
    severity="error",
    title="A file is damaged, or of another kind",
    cause="The bytes do not follow the format: a length or a type flag is impossible, the graph has a cycle "
    "or an edge to no node, or the file belongs to another framework. The message says what and where.",
    remedy="Get the file again.",
    stock=(INVALID_FILE,),
    stock_note="On a damaged graph MXNet may crash.",
)

find = unreadable_file_finder(RULE)
