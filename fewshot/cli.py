"""The command line: the verb, then Hydra. Errors become messages and exit statuses here."""

import argparse
import io
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from fewshot import __version__
from fewshot.commands.listing import listing
from fewshot.config.catalog import Catalog
from fewshot.errors import Interrupted, RunError, UsageError, did_you_mean
from fewshot.importing import import_for_good
from fewshot.terminal import say

_WITHOUT_JOBS = ("fit", "predict", "export", "embed", "verify", "check")
VERBS = ("train", "eval", "report", "prepare", *_WITHOUT_JOBS, "list")
_CONFIG_DIR = ("--config-dir", "-cd")
HELP = """\
usage: fewshot VERB [key=value ...] [-m] [--cfg job] [--config-dir DIR]

  train     train, keep the best on validation, test, and print the scores by way and shot
  eval      test a run again (run=RUN), on other data (dataset=NAME), or a method that needs no training
  fit       make a classifier or a detector from a few examples, and save it (support=PATH out=MODEL)
  predict   name images, sentences or recordings, or find boxes (support=PATH or model=MODEL, query=PATH out=FILE)
  export    write a saved classifier as ONNX or for torch.export (model=MODEL out=model.onnx)
  embed     write the features of images, sentences or recordings (query=PATH out=FILE)
  verify    say how likely each pair of inputs is of one class (pairs=FILE out=FILE)
  report    gather runs into tables, plots and a page (runs=DIR out=DIR layout=FILE)
  prepare   fetch, check and decode a data set
  check     hold a method of your own to the contract (method=NAME --config-dir DIR)
  list      show the methods, data sets, backbones and experiments

examples:
  fewshot train                                  generated data, under a minute
  fewshot train method=maml dataset=omniglot
  fewshot train -m method=protonet,maml seed=0,1,2
  fewshot train -m seed=0,1,2 hydra/launcher=slurm --detach
  fewshot report runs=outputs out=report
  fewshot eval run=RUN 'eval.ways=[5,20]' 'eval.shots=[1,5]'
  fewshot train dataset=folder dataset.root=photos
  fewshot predict run=RUN support=examples query=new top_k=3 sheet=sheet.html
  fewshot fit support=examples reject=0.05 out=birds.fewshot
  fewshot predict support=tickets.xlsx to_label=20        fill in a sheet's empty labels
  fewshot train method=maml --cfg job            every key with its value, and no training

Everything after the verb is Hydra's. The same command again resumes a run; restart=true starts it anew.
A file that you wrote or edited is replaced only with overwrite=true.
Exit status: 0 finished, 2 a mistake in the command, config or data, anything else not finished."""


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class's name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except UsageError as error:
        return _fail(f"error: {error}", 2)
    except (RunError, OSError) as error:
        return _fail(f"error: {error}", 1)
    except Interrupted as error:
        return _fail(str(error), 128 + error.signal_number)
    except KeyboardInterrupt:
        return _fail("stopped by SIGINT", 128 + signal.SIGINT)
    return 0


def _dispatch(arguments: list[str]) -> None:
    if {"-h", "--help"} & set(arguments) or arguments == ["help"]:
        return print(HELP)
    if arguments == ["--version"]:
        return print(f"fewshot {__version__}")
    if not arguments:
        raise UsageError(f"A verb is needed.\n{HELP}")
    verb, *rest = arguments
    if verb not in VERBS:
        advice = did_you_mean(verb, VERBS)
        raise UsageError(f"There is no verb '{verb}'.{advice} The verbs are {', '.join(VERBS)}.")
    if verb == "report":
        from fewshot.commands.report import report

        return print(report(rest))
    flags, overrides, catalog = _sorted_out(verb, [word for word in rest if word != "--detach"])
    if verb == "list":
        return say(listing(catalog))
    if verb in _WITHOUT_JOBS:
        if unknown := [flag for flag in rest if flag.startswith("-") and not flag.startswith(_CONFIG_DIR)]:
            raise UsageError(f"{verb} takes key=value overrides and --config-dir, not {unknown[0]}.")
        module = f"fewshot.commands.{verb}"
        if verb in ("fit", "predict"):
            module = import_for_good("fewshot.commands.other_answers").module_for(verb, overrides)
        return getattr(import_for_good(module), verb)(overrides, catalog)
    from fewshot.commands.launch import launch

    return launch(verb, flags, overrides, catalog, detach="--detach" in rest)


def _sorted_out(verb: str, arguments: list[str]) -> tuple[list[str], list[str], Catalog]:
    """Flags apart from overrides: Hydra's own parser refuses a flag between two overrides."""
    parser = argparse.ArgumentParser(f"fewshot {verb}", add_help=False, allow_abbrev=False)
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument(*_CONFIG_DIR, type=Path)
    known, others = parser.parse_known_args(arguments)
    flags = ["--multirun"] if known.multirun else []
    if known.config_dir:
        if not known.config_dir.is_dir():
            raise UsageError(f"--config-dir {known.config_dir} is not a folder.")
        flags += ["--config-dir", str(known.config_dir)]
    overrides: list[str] = []
    for previous, word in zip(["", *others], others, strict=False):
        belongs_to_flag = previous.startswith("-") and "=" not in previous + word and not word.startswith("~")
        (flags if word.startswith("-") or belongs_to_flag else overrides).append(word)
    return flags, overrides, Catalog([known.config_dir] if known.config_dir else [])


def _fail(message: str, status: int) -> int:
    say(f"fewshot: {message}", sys.stderr)
    return status
