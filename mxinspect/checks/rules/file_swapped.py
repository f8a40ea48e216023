from mxinspect.checks.finding import Fix, Rule
from mxinspect.checks.unreadable import unreadable_file_finder
from mxinspect.checks.wording import NOT_A_GRAPH
from mxinspect.model import Model

RULE = Rule(
    code="file-swapped",
    severity="error",
    title="The two files are swapped",
    cause="The graph was given as the params file and the arrays as the symbol file, or each has the "
    "other's name. mxinspect opens them the right way round.",
    remedy="The safe fix saves each under its proper name.",
    stock=(NOT_A_GRAPH,),
)


def _without_swap_error(model: Model) -> Model:
    return model._replace(unreadable=tuple(error for error in model.unreadable if error.code != RULE.code))


find = unreadable_file_finder(RULE, Fix("Save each file under its proper name.", True, _without_swap_error))
