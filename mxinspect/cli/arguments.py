"""The commands and their flags."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

from mxinspect import __version__
from mxinspect.backends import registry
from mxinspect.cli.terminal import UNUSABLE, help_width, print_json
from mxinspect.export.registry import FORMATS
from mxinspect.model.dtypes import FLOATS
from mxinspect.text import printable

PATH = "a symbol file, a params file, a prefix, a folder or an archive"
BLOCK = "the Gluon class or function that builds the graph; or MODULE:NAME, or a zoo net's name"


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    words = sys.argv[1:] if argv is None else argv
    parser, commands = parsers(errors_as_json="--json" in words)
    if not words:
        parser.exit(UNUSABLE, parser.format_help())
    options, unknown = parser.parse_known_args(words)
    if unknown and options.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if options.command == "cast" and not (options.to or options.dequantize):
        commands["cast"].error("one of the arguments --to and --dequantize is required")
    if options.command == "cut" and not (options.outputs or options.start):
        commands["cut"].error("one of the arguments --outputs and --start is required")
    options.for_jupyter = unknown
    return options


def parsers(errors_as_json: bool) -> tuple[argparse.ArgumentParser, Mapping[str, argparse.ArgumentParser]]:
    """The program's parser, and each command's by name. docs/command-line.md is made from them."""

    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            if errors_as_json:
                print_json({"ok": False, "code": "wrong-call", "error": message})
            self.print_usage(sys.stderr)
            self.exit(UNUSABLE, f"{self.prog}: error: {printable(message)}\n")

    parser = Parser(
        prog="mxinspect",
        formatter_class=_formatter,
        description="Find out why an MXNet checkpoint will not import, repair it, prove it, and export it.",
        epilog="Exit status: 0 all is well; 1 errors were found or remain, or a test or a proof failed; "
        "2 nothing could be read, or a wrong call.",
    )
    parser.add_argument("--version", action="version", version=f"mxinspect {__version__}")
    parser.set_defaults(json=False, strict=False, tolerance=None)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        # No abbreviations: a flag added later must not make a script's spelling ambiguous.
        return commands.add_parser(
            name, help=purpose, description=purpose, allow_abbrev=False, formatter_class=_formatter
        )

    lab = command("lab", "Open the Inspector in JupyterLab. Flags that it does not know go to JupyterLab.")
    lab.add_argument("path", nargs="?", metavar="PATH", help=PATH)
    _params(lab)

    # `main` takes these two before it parses. They are here for --help.
    python = command("python", "Run old MXNet code unchanged, as `python` would, and explain its errors.")
    python.add_argument("words", nargs="*", metavar="ARGUMENT", help="SCRIPT, -m MODULE or -c CODE, and more")
    explain = command("explain", "Give the likely causes of one of MXNet's errors, from its text.")
    explain.add_argument("text", nargs="*", metavar="TEXT", help="standard input by default")

    check = command("check", "Say what is wrong, and why.")
    check.add_argument(
        "paths", nargs="+", metavar="PATH", help=f"{PATH}; several, or a tree, give a row each"
    )
    _opening(check)
    check.add_argument("--quick", action="store_true", help="read headers only, so NaN and inf go unseen")
    shown = check.add_mutually_exclusive_group()
    shown.add_argument("--json", action="store_true", help="print JSON")
    shown.add_argument("--code", action="store_true", help="print the lines of stock MXNet that load it")
    check.add_argument("--csv", metavar="FILE", help="write the survey: a row per checkpoint")
    check.add_argument("--forward", action="store_true", help="survey, and run each forward test too")
    _overwrite(check)
    _strict(check, "half a pair, or a forward test that was not run")

    fix = command("fix", "Repair it, and write a new checkpoint.")
    _source(fix)
    _output(fix, "PREFIX")
    fix.add_argument("--unsafe", action="store_true", help="also apply the fixes that are reasoned guesses")
    _strict(fix, "half a pair")

    cast = command("cast", "Cast the arrays and the graph, prove the result, and write a new checkpoint.")
    _source(cast)
    cast.add_argument("--to", choices=FLOATS, help="with --dequantize, float32 by default")
    cast.add_argument(
        "--dequantize", action="store_true", help="first turn int8 and fused nodes into plain float ones"
    )
    _output(cast, "PREFIX", without="only the plan is shown")
    _proof(cast, "search for the smallest cast within this error")
    cast.add_argument("--no-proof", action="store_true", help="cast plainly, and run nothing")
    cast.add_argument("--keep-io", action="store_true", help="keep inputs and outputs in float32")
    cast.add_argument("--pin", **_pairs("NODE=DTYPE", "hold a node, or a glob of nodes, at a dtype"))
    _running(cast)
    cast.add_argument("--json", action="store_true", help="print the plan and its evidence as JSON")
    cast.add_argument("--report", metavar="FILE.html", help="write a report with the plan and its evidence")
    _strict(cast, "half a pair, or a cast that is unproved")
    _pictures(cast)

    run = command("run", "Run a forward test in a worker process.")
    _source(run)
    _running(run)
    run.add_argument("--timeout", type=float, default=300, metavar="SECONDS", help="300 by default")
    run.add_argument("--against", metavar="PATH", help="measure the error against this original")
    run.add_argument(
        "--tolerance", type=float, metavar="ERROR", help="for --against; by default it suits the dtypes"
    )
    run.add_argument("--save", metavar="FILE.npz", help="write the outputs as output0, output1, ...")
    _overwrite(run)
    run.add_argument("--json", action="store_true", help="print JSON")
    _strict(run, "an error that could not be measured")
    _pictures(run)

    export = command("export", "Write it for another framework, and prove that it computes the same.")
    _source(export)
    export.add_argument("--to", choices=FORMATS, help="by default, the ending of TARGET says which")
    _output(export, "TARGET")
    export.add_argument("--opset", type=int, metavar="N", help="of an ONNX file")
    _proof(export, "of the proof; by default it suits the dtypes")
    export.add_argument("--no-proof", action="store_true", help="write it without running it")
    export.add_argument("--json", action="store_true", help="print JSON")
    _strict(export, "half a pair, or an export that is unproved")
    _pictures(export)

    verify = command(
        "verify", "Prove that an ONNX file, or exported source, computes what a checkpoint does."
    )
    verify.add_argument("export", metavar="EXPORT", help="an .onnx file, or a folder whose model.py is run")
    verify.add_argument("--against", dest="path", required=True, metavar="PATH", help=PATH)
    _opening(verify)
    _proof(verify, "by default it suits the checkpoint's dtypes")
    verify.add_argument("--json", action="store_true", help="print JSON")
    _pictures(verify)

    cut = command("cut", "Write the part of the graph between these tensors as a new checkpoint.")
    _source(cut)
    for flag, purpose in ("--outputs", "end at this tensor"), ("--start", "make this tensor an input"):
        cut.add_argument(flag, action="append", metavar="NAME", help=f"{purpose}; may be repeated")
    _output(cut, "PREFIX")

    report = command("report", "Write one self-contained HTML file, with no weights in it.")
    _source(report)
    _output(report, "FILE.html")

    diff = command("diff", "List the arrays and nodes that differ between two checkpoints.")
    for side in "ab":
        diff.add_argument(side, metavar=side.upper(), help=PATH)
        diff.add_argument(f"--params-{side}", metavar="FILE", help=f"the arrays of {side.upper()}")
        diff.add_argument(f"--epoch-{side}", type=int, metavar="N", help=f"the epoch of {side.upper()}")
        diff.add_argument(f"--block-{side}", metavar="FILE.py:NAME", help=f"for {side.upper()}: {BLOCK}")
    diff.add_argument("--operators", metavar="FILE.py", help="your replacements, to inline in both")

    return parser, commands.choices


def _formatter(prog: str) -> argparse.HelpFormatter:
    """argparse makes one for every flag, and would import shutil to ask for the width each time."""
    return argparse.HelpFormatter(prog, width=help_width())


def _source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH)
    _opening(parser)


def _params(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--params", metavar="FILE", help="the arrays, if their name does not pair with the graph's"
    )
    parser.add_argument("--block", metavar="FILE.py:NAME", help=f"for a lone params file: {BLOCK}")


def _opening(parser: argparse.ArgumentParser) -> None:
    _params(parser)
    parser.add_argument("--epoch", type=int, metavar="N", help="the newest by default")
    parser.add_argument(
        "--operators", metavar="FILE.py", help="your code for Custom or unknown operators, which is run"
    )
    parser.add_argument(
        "--inputs",
        metavar="PATH",
        help="an .npz of inputs by name; where it is run, also a picture or a folder of them",
    )
    parser.add_argument(
        "--input", **_pairs("NAME=SHAPE:DTYPE", "such as data=1x3x224x224:float16, or either half")
    )


def _output(parser: argparse.ArgumentParser, kind: str, without: str | None = None) -> None:
    purpose = f"where to write; without it, {without}" if without else "where to write"
    parser.add_argument("-o", "--output", required=not without, metavar=kind, help=purpose)
    _overwrite(parser)


def _overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace files that are there")


def _strict(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("--strict", action="store_true", help=f"also exit 1 for {what}")


def _proof(parser: argparse.ArgumentParser, tolerance: str) -> None:
    parser.add_argument("--tolerance", type=float, metavar="ERROR", help=tolerance)
    parser.add_argument("--labels", metavar="FILE.npz", help="give the accuracy on --inputs")


def _running(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", metavar="auto|cpu|gpu|gpu:N", help="where to run")
    parser.add_argument("--engine", default="auto", choices=["auto", *registry.names()], help="what runs it")


def _pictures(parser: argparse.ArgumentParser) -> None:
    formula = (
        "A pixel p, from 0 to 255, becomes (p * scale - mean) / std. The size is that of the input's shape."
    )
    group = parser.add_argument_group("pictures as --inputs", formula)
    group.add_argument("--scale", default="", metavar="N", help="by default, as the checkpoint was trained")
    group.add_argument("--mean", default="", metavar="N[,N,N]", help="0 by default")
    group.add_argument("--std", default="", metavar="N[,N,N]", help="1 by default")
    group.add_argument(
        "--white", default="", metavar="N", help="the value of white in deep pictures, such as 4095"
    )
    group.add_argument("--channels", choices=["RGB", "BGR", "L"], help="RGB by default, or L if it takes one")


def _pairs(form: str, purpose: str) -> dict:
    """The settings of a flag that takes KEY=VALUE and may be repeated."""

    def pair(text: str) -> tuple[str, str]:
        key, _, value = text.rpartition("=")
        if not key or not value:
            raise argparse.ArgumentTypeError(f"{text!r} is not of the form {form}")
        return key, value

    return {"type": pair, "action": "append", "default": [], "metavar": form, "help": purpose}
