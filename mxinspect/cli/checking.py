"""`mxinspect check`, on one checkpoint or on many."""

from argparse import Namespace

from mxinspect import formats
from mxinspect.checkpoint import Checkpoint
from mxinspect.checks import Diagnosis, Finding
from mxinspect.cli.opening import opened
from mxinspect.cli.terminal import DONE, FAILED, complain, print_json, progress_line, say
from mxinspect.errors import WrongCall
from mxinspect.views import diagnoses, findings


def check(options: Namespace) -> int:
    path, *others = options.paths
    is_survey = options.csv is not None or options.forward
    if is_survey and options.code:
        raise WrongCall("--code goes with neither --csv nor --forward.")
    if options.overwrite and options.csv is None:
        raise WrongCall("--overwrite is for --csv: without it, check writes nothing.")
    if options.block and (is_survey or others):
        raise WrongCall("--block takes one params file, and goes with neither --csv nor --forward.")
    if options.block or not (is_survey or others or formats.may_hold_several(path)):
        return _check_one(opened(path, options), options)
    from mxinspect.cli import surveying

    tree = surveying.tree_of(options.paths, options)
    if len(tree.members) > 1 and (options.params or options.code):
        raise WrongCall(f"--params and --code take one checkpoint, but there are {len(tree.members)}.")
    if is_survey:
        return surveying.survey(tree, options)
    if len(tree.members) > 1:
        return surveying.check_each(tree, options)
    return _check_one(tree.open(tree.members[0]), options)


def _check_one(checkpoint: Checkpoint, options: Namespace) -> int:
    with progress_line() as progress:
        diagnosis = checkpoint.check(quick=options.quick, progress=progress)
    if options.json:
        print_json(diagnoses.as_dict(diagnosis))
    elif options.code:
        print(checkpoint.loading_code())
    else:
        _describe(diagnosis)
    if options.strict and not diagnosis.errors:
        from mxinspect.fleet import is_whole

        if not is_whole(diagnosis.model):
            complain(f"{diagnosis.model.name} is only half a checkpoint, which --strict counts as a failure.")
            return FAILED
    return FAILED if diagnosis.errors else DONE


def _describe(diagnosis: Diagnosis) -> None:
    say(diagnosis.verdict)
    print()
    for line in diagnoses.files_and_inputs(diagnosis.model):
        say(line)
    for finding in diagnosis.findings:
        print()
        describe_finding(finding)
    if table := diagnoses.mismatch_table(diagnosis.model):
        print(f"\n{table}")


def describe_finding(finding: Finding) -> None:
    say(findings.heading(finding))
    for label, text in findings.details(
        finding, lambda fix: f"mxinspect fix{'' if fix.safe else ' --unsafe'}"
    ):
        say(f"{label}: {text}", 2)
