"""The `loclearn` command. It exits with 0, with 2 for bad input, or with 1 for any other failure."""

import argparse
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from loclearn_lib.runtime.cache import cache_bytes, cache_dir, clear_cache
from loclearn_lib.runtime.errors import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="loclearn", description="Find objects in photos that have no boxes.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    study = commands.add_parser("study", help="run chapters into an HTML report")
    study.set_defaults(command=_study)
    add = study.add_argument
    add("chapters", nargs="*", metavar="CHAPTER", help="such as baseline; all by default")
    add("--params", metavar="PROFILE", help="voc07, voc07-quick or a folder; the demo by default")
    add("--data", metavar="DIR", help="a folder in VOC layout; alone, it implies voc07-quick")
    add("--out", metavar="DIR", type=Path, help="the report's folder; one in reports/ by default")
    add(
        "-p",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter",
    )
    add("--jobs", metavar="N", help="worker processes; one for each core by default")
    add("--scheduler", metavar="ADDRESS", help="run the work on this Dask scheduler")

    init = commands.add_parser("init", help="copy the notebooks and params out, for JupyterLab")
    init.set_defaults(command=_init)
    init.add_argument("folder", metavar="DIR", type=Path)

    cache = commands.add_parser("cache", help="show where the cache is and its size")
    cache.set_defaults(command=_cache)
    cache.add_argument("--clear", action="store_true", help="empty it, downloaded photos included")
    return parser


def _study(arguments: argparse.Namespace) -> None:
    from loclearn_lib.study.run import run_study  # slow to import, and --help needs none of it

    flags = {name: getattr(arguments, name) for name in ("data", "jobs", "scheduler")}
    if arguments.data and Path(arguments.data).is_dir():  # even one that is called "demo"
        flags["data"] = str(Path(arguments.data).absolute())
    overrides = dict(arguments.p) | {name: flag for name, flag in flags.items() if flag is not None}
    print(run_study(arguments.chapters, arguments.params, overrides, arguments.out))


def _init(arguments: argparse.Namespace) -> None:
    from loclearn_lib.study.sources import Sources

    Sources.shipped().copy_to(arguments.folder)
    print(f"Copied notebooks/ and params/ to {arguments.folder}.")
    print("In that folder, `jupyter lab` opens them and `loclearn study` runs them.")


def _cache(arguments: argparse.Namespace) -> None:
    if arguments.clear:
        clear_cache()
    print(f"{cache_dir()}: {cache_bytes() / 1e6:,.0f} MB")


def main(argv: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments = _parser().parse_args(argv)
        arguments.command(arguments)
    except InputError as error:
        return _fail(str(error), 2)
    except (RuntimeError, OSError) as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt:
        return _fail("interrupted; a rerun goes on from the cache", 1)
    return 0


def _fail(cause: str, status: int) -> int:
    print("loclearn:", *cause.splitlines(), file=sys.stderr)
    return status
