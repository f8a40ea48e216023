"""A function for each command. Each returns the exit status."""

import itertools
import sys
import warnings
from argparse import Namespace
from contextlib import redirect_stdout, suppress

import mxinspect
from mxinspect import dependencies, formats
from mxinspect.checkpoint import Checkpoint, load
from mxinspect.cli.checking import check, describe_finding
from mxinspect.cli.opening import one_or_tree, opened, opened_to_run, samples_for, without_samples
from mxinspect.cli.terminal import DONE, FAILED, complain, print_json, progress_line, say
from mxinspect.display import Recorded
from mxinspect.errors import CannotRepair, MxinspectWarning, WouldReplace, WrongCall
from mxinspect.model.dtypes import NARROW
from mxinspect.progress import Progress
from mxinspect.text import counted

__all__ = ["cast", "check", "cut", "diff", "export", "fix", "lab", "report", "run", "verify"]

# The arrays do not fit the graph. An operator from another build, in contrast, loads in that build.
_UNLOADABLE = ("names-", "shape-", "values-none")


def fix(options: Namespace) -> int:
    if not (checkpoint := one_or_tree(options)):
        return _on_tree(options)
    # If nothing can be done about its errors, they are listed below.
    with progress_line() as progress, suppress(CannotRepair):
        checkpoint = checkpoint.fix(unsafe=options.unsafe, progress=progress)
    diagnosis = checkpoint.check()
    for code, description in diagnosis.model.applied:
        say(f"{'would fix' if diagnosis.errors else 'fixed'} [{code}] {description}")
    for finding in diagnosis.findings:
        if finding.severity == "error" or finding.fix or finding.code == "op-supplied":
            describe_finding(finding)
    if diagnosis.errors:
        guesses = not options.unsafe and any(each.fix and not each.fix.safe for each in diagnosis.findings)
        advice = "--unsafe applies the guess shown above" if guesses else "it cannot be repaired"
        errors = counted(len(diagnosis.errors), "error")
        complain(f"{diagnosis.model.name}: nothing was written. {errors} would remain; {advice}.")
        return FAILED
    if not diagnosis.model.applied:
        say("There was nothing to fix.")
    if diagnosis.model.graph is None:
        say(diagnosis.verdict)  # which says how to get the graph
    _save(checkpoint, options)
    is_unproved = any(x.code == "op-supplied" and x.severity == "warning" for x in diagnosis.findings)
    return _status(options, checkpoint, is_unproved)


def cast(options: Namespace) -> int:
    if options.to in NARROW and not options.no_proof:
        _start_worker(options.engine)
    checkpoint, samples = opened_to_run(options, takes_npz=options.tolerance is not None)
    if options.report:
        _require_writable(options.report, options.overwrite, checkpoint)
    if options.dequantize:
        checkpoint = checkpoint.dequantize()
        with redirect_stdout(sys.stderr if options.json else sys.stdout):
            _say_applied(checkpoint)
    with progress_line() as progress:
        plan = checkpoint.plan(
            options.to or "float32",
            pin=dict(options.pin),
            keep_io=options.keep_io,
            prove=not options.no_proof,
            tolerance=options.tolerance,
            inputs=samples,
            labels=options.labels,
            device=options.device,
            engine=options.engine,
            progress=progress,
        )
    record = plan.to_dict() if options.json else {}  # first, so that a failure here leaves no files
    with redirect_stdout(sys.stderr if options.json else sys.stdout):
        print(plan)
        result = checkpoint.cast(plan)
        status, written = DONE if _would_load(result) else FAILED, []
        if status == DONE and options.output is None:
            say(f"{'No checkpoint' if options.report else 'Nothing'} was written: -o PREFIX writes it.")
        elif status == DONE:
            written = _save(result, options)
        if status == DONE and options.report:
            result = load(*written) if written else result
            say(f"wrote {result.report(options.report, overwrite=options.overwrite, evidence=[plan])}")
    code = "would-not-load" if status == FAILED else "unproved"
    status = status or _status(options, checkpoint, is_unproved=bool(plan.narrowed) and not plan.proved)
    if options.json:
        from mxinspect.views import records

        outcome = {"ok": status == DONE, "code": None if status == DONE else code}
        print_json({**outcome, **record, "written": records.files(written)})
    return status


def cut(options: Namespace) -> int:
    part = opened(options.path, options).cut(options.outputs, options.start)
    _say_applied(part)
    for finding in part.check(quick=True).findings:
        if finding.code == "op-supplied":
            describe_finding(finding)
    if not _would_load(part):
        return FAILED
    _save(part, options)
    return DONE


def export(options: Namespace) -> int:
    if not options.no_proof and not options.output.endswith(".safetensors"):
        _start_worker("auto")
    opening, samples = without_samples(options, takes_npz=False)
    if not (checkpoint := one_or_tree(opening)):
        return _on_tree(options)
    with progress_line() as progress:
        result = checkpoint.export(
            options.output,
            options.to,
            opset=options.opset,
            prove=not options.no_proof,
            tolerance=options.tolerance,
            inputs=samples_for(checkpoint, samples, options),
            labels=options.labels,
            overwrite=options.overwrite,
            progress=progress,
        )
    status = _status(options, checkpoint, bool(result.doubt) and not result.proved) if result.ok else FAILED
    return _show(result, status, options)


def verify(options: Namespace) -> int:
    _start_worker("auto")
    checkpoint, samples = opened_to_run(options, takes_npz=True)
    with progress_line() as progress:
        result = checkpoint.verify(
            options.export, samples, tolerance=options.tolerance, labels=options.labels, progress=progress
        )
    return _show(result, DONE if result.proved else FAILED, options)


def _start_worker(engine: str) -> None:
    from mxinspect.running.worker import start_early

    start_early(engine)


def _status(options: Namespace, checkpoint: Checkpoint, is_unproved: bool = False) -> int:
    """Of a job that was done. `--strict` asks for more than that."""
    if not options.strict:
        return DONE
    from mxinspect.fleet.describing import is_whole

    if not is_whole(model := checkpoint.check(quick=True).model):
        complain(f"{model.name} is only half a checkpoint, which --strict counts as a failure.")
        return FAILED
    if is_unproved:
        complain("The result is unproved, which --strict counts as a failure.")
    return FAILED if is_unproved else DONE


def _show(result: Recorded, status: int, options: Namespace) -> int:
    if not options.json:
        print(result)
    elif (record := result.to_dict())["ok"] and status != DONE:
        print_json(record | {"ok": False, "code": "unproved"})
    else:
        print_json(record)
    return status


def _say_applied(checkpoint: Checkpoint) -> None:
    for step in checkpoint.check(quick=True).model.applied:
        say(step.description)


def _would_load(result: Checkpoint) -> bool:
    """Say what is still wrong. A cast or a cut repairs nothing else, so stock MXNet may refuse the result."""
    diagnosis = result.check(quick=True)
    for finding in diagnosis.findings:
        if finding.severity == "error" or finding.stock_message:
            describe_finding(finding)
    if any(finding.code.startswith(_UNLOADABLE) for finding in diagnosis.errors):
        complain(f"{diagnosis.model.name}: nothing was written, because it would not load. Fix it first.")
        return False
    return True


def _require_writable(path: str, overwrite: bool, *checkpoints: Checkpoint) -> None:
    """A refusal is better before a run than after it."""
    sources = [file for each in checkpoints for file in each.check(quick=True).model.sources]
    formats.require_writable([formats.path_of(path, "The file to write")], overwrite, sources)


def _save(checkpoint: Checkpoint, options: Namespace) -> list[str]:
    with progress_line() as progress, warnings.catch_warnings(action="ignore", category=MxinspectWarning):
        saved = checkpoint.save(options.output, overwrite=options.overwrite, progress=progress)
    for path in saved:
        say(f"wrote {path}")
    for caution in saved.cautions:
        complain(caution)
    return list(saved)


def run(options: Namespace) -> int:
    _start_worker(options.engine)
    checkpoint, pictures = opened_to_run(options)
    checkpoint, original = checkpoint.with_inputs(pictures), None
    if options.against is not None:
        original = load(options.against, operators=options.operators)
    if options.save:
        _require_writable(options.save, options.overwrite, *filter(None, [checkpoint, original]))
    with progress_line() as progress:
        result = checkpoint.forward(
            device=options.device,
            engine=options.engine,
            timeout=options.timeout,
            against=original,
            tolerance=options.tolerance,
            progress=progress,
        )
    if options.save and result.outputs:
        result.save(options.save, overwrite=options.overwrite)
    elif options.save:
        complain(f"{options.save} was not written, since the run gave no outputs.")
    is_unmeasured = bool(original) and result.error is None
    return _show(result, FAILED if not result.ok or (options.strict and is_unmeasured) else DONE, options)


def report(options: Namespace) -> int:
    if not (checkpoint := one_or_tree(options)):
        return _on_tree(options)
    say(f"wrote {checkpoint.report(options.output, overwrite=options.overwrite)}")
    return DONE


def _on_tree(options: Namespace) -> int:
    from mxinspect.cli import trees

    return {"fix": trees.fix, "export": trees.export, "report": trees.report}[options.command](options)


def diff(options: Namespace) -> int:
    a = load(
        options.a, options.params_a, epoch=options.epoch_a, block=options.block_a, operators=options.operators
    )
    b = load(
        options.b, options.params_b, epoch=options.epoch_b, block=options.block_b, operators=options.operators
    )
    with progress_line() as progress:
        differences = mxinspect.diff(a, b, progress=progress)
    print(differences)
    return DONE


def lab(options: Namespace) -> int:
    import subprocess

    if options.params and not options.path:
        raise WrongCall("--params needs the PATH of the graph too.")
    if options.block and not options.path:
        raise WrongCall("--block needs the PATH of the params file too.")
    if options.path and (options.params or options.block or not formats.is_tree(options.path, Progress())):
        # A wrong path is better said here than in the browser.
        load(options.path, options.params, block=options.block)
    dependencies.require("jupyterlab")
    notebook = _notebook_for(options.path, options.params, options.block)
    say(f"Opening {notebook}. Run its cell with Shift+Enter.")
    sys.stdout.flush()
    return subprocess.call([sys.executable, "-m", "jupyterlab", *options.for_jupyter, notebook])


def _notebook_for(path: str | None, params: str | None, block: str | None = None) -> str:
    """Write a notebook of one cell into the current folder, under a name that is free."""
    import nbformat

    arguments = ", ".join(repr(argument) for argument in (path, params) if argument)
    if block:
        arguments = f"mxinspect.load({arguments}, block={block!r})"
    cell = nbformat.v4.new_code_cell(
        f"import mxinspect\n\ninspector = mxinspect.Inspector({arguments})\ninspector"
    )
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    text = nbformat.writes(nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": kernel}))
    names = (f"inspect-{number}.ipynb" if number > 1 else "inspect.ipynb" for number in itertools.count(1))
    while True:
        name = next(names)
        with suppress(WouldReplace):
            formats.write_files({name: lambda file: file.write(text.encode())}, overwrite=False)
            return name
