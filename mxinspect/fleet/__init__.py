"""Many checkpoints at once: what is in a folder tree, and what to do about each."""

from mxinspect.fleet.describing import is_whole
from mxinspect.fleet.members import Member, Tree
from mxinspect.fleet.rows import Row, gravest_first, table, tally
from mxinspect.fleet.surveying import Surveyor, status_of, survey, survey_rows

__all__ = [
    "Member",
    "Row",
    "Surveyor",
    "Tree",
    "gravest_first",
    "is_whole",
    "status_of",
    "survey",
    "survey_rows",
    "table",
    "tally",
]
