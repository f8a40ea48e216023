from mxinspect.checks.finding import Rule
from mxinspect.checks.unreadable import unreadable_file_finder

RULE = Rule(
    code="file-ambiguous",
    severity="error",
    title="Several checkpoints fit",
    cause="The folder, archive or prefix holds more than one checkpoint, or several files could be the "
    "other half of the pair. The message lists them.",
    remedy="Open one symbol file, and name its arrays with `--params` or `params=`.",
    stock_note="MXNet is always given exact paths.",
)

find = unreadable_file_finder(RULE)
