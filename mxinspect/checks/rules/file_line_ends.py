from mxinspect.checks.finding import Rule
from mxinspect.checks.unreadable import unreadable_file_finder

RULE = Rule(
    code="file-line-ends",
    severity="error",
    title="Line ends were converted",
    cause="Git's `autocrlf`, or a transfer in text mode, took the params file for text. It added or removed "
    "bytes, which shifts every value after them.",
    remedy="Copy the file again in binary mode. In Git, put `*.params binary` in `.gitattributes`.",
    stock_note="MXNet reads values as lengths. It fails with a check such as `ndim >= -1`, or allocates "
    "memory until it is killed.",
)

find = unreadable_file_finder(RULE)
