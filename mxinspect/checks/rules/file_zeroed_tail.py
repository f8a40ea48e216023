from mxinspect.checks.finding import Rule
from mxinspect.checks.unreadable import unreadable_file_finder
from mxinspect.checks.wording import NOT_A_DICT

RULE = Rule(
    code="file-zeroed-tail",
    severity="error",
    title="The end of a file is all zeros",
    cause="A download or a copy reserved the space and never filled it. The file has the right size, but "
    "the later values and all the names are gone.",
    remedy="Get the file again.",
    stock=(NOT_A_DICT,),
    stock_note="`mx.nd.load` says nothing and returns a list in place of a dict. The message comes later, "
    "from Gluon.",
)

find = unreadable_file_finder(RULE)
