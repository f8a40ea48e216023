from mxinspect.checks.finding import Rule
from mxinspect.checks.unreadable import unreadable_file_finder
from mxinspect.checks.wording import INVALID_FILE, NOT_A_GRAPH

RULE = Rule(
    code="file-web-page",
    severity="error",
    title="A web page in place of the file",
    cause="The download fetched a page about the file, a sign-in page or an error page.",
    remedy="Download the raw file.",
    stock=(INVALID_FILE, NOT_A_GRAPH),
)

find = unreadable_file_finder(RULE)
