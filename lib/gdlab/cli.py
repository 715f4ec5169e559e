"""The `gdlab` command: parse its options, run one job, and print the result."""

import argparse
import io
import re
import runpy
import shlex
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

from gdlab import course
from gdlab.exercises import EXERCISES, Exercise

USAGE = """gdlab [DIRECTORY] [--update] [--copy-only] [--solved] [JupyterLab options]
       gdlab [DIRECTORY] --progress
       gdlab --animate FILE --x COLUMN --y COLUMN [--every N] [--output PATH]
       gdlab --report DIRECTORY [--roster FILE]
       gdlab --homework ROSTER [--lessons 1-6] [--exercises FILE] [--seed N]
       gdlab --quiz {moodle,canvas} [--lessons 1-6] [--exercises FILE] [--variants 30]"""
READER_OPTIONS = ["encoding", "decimal", "sep", "header_line", "sheet", "dates", "first_year"]
READER_OPTIONS += ["missing", "skip_lines", "categorical", "errors", "check_totals", "check_codes"]
READER_KEYWORD = re.compile(
    rf"""\b({"|".join(READER_OPTIONS)})=(\[[^]]*\]|"[^"]*"|'[^']*'|\w*)(?:\.$|([.,;]))?""",
    re.MULTILINE,
)
ROSTER_OPTIONS = ["name_column", "id_column"]
JOB_OPTIONS = {
    "animate": ["x", "y", "every", "title", "output", *READER_OPTIONS],
    "report": ["roster", *ROSTER_OPTIONS],
    "homework": ["lessons", "exercises", "seed", *ROSTER_OPTIONS],
    "quiz": ["lessons", "exercises", "seed", "variants"],
    "progress": [],
    "start": ["update", "copy_only", "solved"],
}


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gdlab",
        usage=USAGE,
        description="Copy the lessons into DIRECTORY (default: gd-course) and open JupyterLab "
        "where you left off. Only --update changes a notebook that is already there.",
        epilog="Other options, such as --port=8890 or --no-browser, go to JupyterLab.",
        allow_abbrev=False,
        exit_on_error=False,
    )
    add = parser.add_argument_group("learning").add_argument
    add("--update", action="store_true", default=None, help="get newer text, and keep your work")
    add("--copy-only", action="store_true", default=None, help="do not open JupyterLab")
    add("--solved", action="store_true", default=None, help="put the solutions in")
    add("--progress", action="store_true", default=None, help="show what is done and what is next")

    add = parser.add_argument_group("teaching").add_argument
    add("--report", type=parse_path, metavar="DIRECTORY", help="report on a directory or zip")
    add("--roster", type=parse_path, metavar="FILE", help="the class, as a table or list of names")
    add("--homework", type=parse_path, metavar="ROSTER", help="write a sheet for each learner")
    add("--name-column", action="append", metavar="COLUMN", help="repeat for first and last names")
    add("--id-column", metavar="COLUMN", help="the roster's column of ids")
    add("--seed", type=int, metavar="N", help="default: random, and reused for homework")
    add("--quiz", choices=["moodle", "canvas"], help="write a question bank")
    add("--variants", type=int, metavar="N", help="of each paper exercise (default: 30)")
    add("--lessons", metavar="1-6", help="such as 4, 2,5-7 or none (default: all)")
    add("--exercises", type=parse_path, metavar="FILE", help="run this .py file of your exercises")

    add = parser.add_argument_group("animating").add_argument
    add("--animate", type=parse_path, metavar="FILE", help="film a line fitting a table")
    add("--x", type=parse_column, metavar="COLUMN", help="the feature: a name, or position from 0")
    add("--y", type=parse_column, metavar="COLUMN", help="the target")
    add("--every", type=int, metavar="N", help="draw the line every N steps")
    add("--title", metavar="TEXT")
    add("--output", type=parse_path, metavar="PATH", help=".gif, .mp4, .png, .svg or .pdf")

    add = parser.add_argument_group("reading the FILE of --animate").add_argument
    add("--encoding", metavar="NAME", help="such as cp1252")
    add("--decimal", metavar="MARK", help="the decimal mark")
    add("--sep", type=lambda text: text.replace("\\t", "\t"), help="the column separator")
    add("--header-line", type=int, metavar="N", help="0 if there is no header")
    add("--sheet", metavar="NAME")
    add("--dates", metavar="ORDER", help="dmy, mdy, ymd or my")
    add("--no-dates", dest="dates", action="store_false", default=None, help="read no dates")
    add("--first-year", type=int, metavar="YEAR", help="the earliest, for years of two digits")
    add("--missing", type=parse_value, action="extend", nargs="+", metavar="CODE")
    add("--skip-lines", type=int, action="extend", nargs="+", metavar="N")
    add("--categorical", action="extend", nargs="+", metavar="COLUMN")
    add("--errors", choices=["raise", "drop"], help="drop leaves out rows that cannot be read")
    add("--no-check-totals", dest="check_totals", action="store_false", default=None)
    add("--no-check-codes", dest="check_codes", action="store_false", default=None)
    return parser


def parse_path(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except RuntimeError:
        message = f"cannot find the home directory in {text}. Give its full path"
        raise argparse.ArgumentTypeError(message) from None


def parse_column(text: str) -> str | int:
    return int(text) if text.isdecimal() and len(text) < 4 else text  # "2020" is a name


def parse_value(text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text


def main(arguments: list[str] | None = None) -> None:
    """Run the command with `arguments`, by default `sys.argv`. Bad input exits with one line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console has θ, or every name
    try:
        for line in run_job(*create_parser().parse_known_args(arguments)):
            print(escape_controls(line), flush=True)
        return
    except argparse.ArgumentError as error:
        message = f"{error}. See gdlab --help."
    except (ValueError, argparse.ArgumentTypeError) as error:
        message = str(error)
    except OSError as error:
        cause = f"cannot write or read {error.filename} ({error.strerror})"
        message = f"{cause}. Close it if it is open, or use another directory."
    sys.exit(escape_controls(f"gdlab: {message}"))


def escape_controls(line: str) -> str:
    """Replace control characters: text from other people's files must not drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", line)


def run_job(options: argparse.Namespace, extra_arguments: list[str]) -> Iterator[str]:
    """Run the job that `options` name, and yield the lines to print."""
    given = [name for name, value in vars(options).items() if value is not None]
    job = next((name for name in given if name in JOB_OPTIONS), "start")
    for name in given:
        if name != job and name not in JOB_OPTIONS[job]:
            jobs = " or ".join(f"--{each}" for each, names in JOB_OPTIONS.items() if name in names)
            problem = f"needs {jobs}" if job == "start" else f"does not go with --{job}"
            raise ValueError(f"--{name.replace('_', '-')} {problem}. See gdlab --help.")
    if job in ("start", "progress"):
        yield from run_course(options, extra_arguments)
        return
    if extra_arguments:
        word = extra_arguments[0]
        raise ValueError(f"--{job} does not take {word}. Put a name that has spaces in quotes.")
    exercises, roster = select_exercises(options.lessons, options.exercises), []
    if path := options.roster or options.homework:
        roster = course.read_roster(path, options.name_column or (), options.id_column)
        names = "; ".join(entry.name for entry in roster[:3])
        yield f"Names in {path}: {len(roster)}, starting with {names}"
    backup_directory = (options.output or Path()).parent / course.OUTPUT_BACKUP_DIRECTORY
    earlier_backups = set(backup_directory.glob("*"))
    if job == "animate":
        yield from run_animate(options)
    elif job == "report":
        yield from course.write_report(options.report, Path(), roster)
    elif job == "homework":
        yield from course.write_homework(roster, exercises, Path(), options.seed)
    else:
        variant_count = 30 if options.variants is None else options.variants
        yield from course.write_quiz(options.quiz, exercises, Path(), variant_count, options.seed)
    for backup in sorted(set(backup_directory.glob("*")) - earlier_backups):
        yield f"The file that was replaced is kept as {backup}"


def run_course(options: argparse.Namespace, lab_options: list[str]) -> Iterator[str]:
    is_named = bool(lab_options) and not lab_options[0].startswith("-")
    requested = parse_path(lab_options.pop(0)) if is_named else None
    check_lab_options(lab_options)
    directory = course.find_course_directory(requested, bool(options.progress or options.update))
    if options.progress:
        yield from repr(course.progress(directory)).split("\n")
        return
    yield from course.prepare_course(directory, bool(options.update), bool(options.solved))
    if not options.copy_only:
        course.launch_lab(directory.resolve(), lab_options)


def check_lab_options(options: list[str]) -> None:
    """Raise ValueError if a word in `options` is not the value of the option before it."""
    for previous, word in zip(["", *options], options, strict=False):
        if not word.startswith("-"):
            from jupyterlab.labapp import LabApp  # slow to import

            if not re.fullmatch("-[^=]+", previous) or previous.lstrip("-") in LabApp.flags:
                raise ValueError(
                    f"{word} is out of place. Give one directory, before the options, and put it "
                    "in quotes if its name has spaces."
                )


def select_exercises(lessons: str | None, own_file: Path | None) -> list[Exercise]:
    """Return the exercises of `lessons`, such as "2,5-7", then those that `own_file` defines."""
    ranges = []
    for part in [] if lessons == "none" else ("0-999" if lessons is None else lessons).split(","):
        if not (match := re.fullmatch(r" *(\d+) *(?:[-–] *(\d+) *)?", part)):
            raise ValueError(f"--lessons is {lessons!r}. Give numbers, such as 4, 1-6 or 2,5-7.")
        ranges.append(range(int(match[1]), int(match[2] or match[1]) + 1))
    previous = list(EXERCISES.values())
    selected = [x for x in previous if x.lesson is not None and any(x.lesson in r for r in ranges)]
    if own_file is None:
        return selected
    try:
        runpy.run_path(str(own_file))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"--exercises {own_file} failed ({cause}). Correct that file.") from None
    if not (own := [exercise for exercise in EXERCISES.values() if exercise not in previous]):
        raise ValueError(f"--exercises {own_file} has no exercise. Define one at its top level.")
    return selected + own


def format_reader_flag(match: re.Match[str]) -> str:
    """Turn a keyword argument in a message of `read_xy` into a flag that is safe to copy."""
    flag, value, punctuation = match[1].replace("_", "-"), match[2], match[3] or ""
    if value in ("", "[...]"):  # the message only names the option
        return f"--{flag}{match.string[match.end(2) : match.end()]}"
    words = [f"--no-{flag}" if value == "False" else f"--{flag}"]
    items = re.findall(r""""([^"]*)"|'([^']*)'|([^][, ]+)""", value.replace("\t", "\\t"))
    for item in [] if value == "False" else map("".join, items):
        # Every shell takes double quotes, but POSIX shells expand these characters inside them.
        words.append(shlex.quote(item) if re.search('[$`!"]', item) else f'"{item}"')
    return " ".join([*words, punctuation]).rstrip()


def run_animate(options: argparse.Namespace) -> Iterator[str]:
    from gdlab.animation import OUTPUT_SUFFIXES, animate_fit  # loads matplotlib
    from gdlab.tables import read_xy  # loads pandas

    output = options.output or Path("gdlab-fit.gif")
    if options.x is None or options.y is None:
        raise ValueError("--animate needs --x COLUMN and --y COLUMN, by name or position from 0.")
    if output.suffix.lower() not in OUTPUT_SUFFIXES:
        raise ValueError(f"--output is {output}. End it in one of {', '.join(OUTPUT_SUFFIXES)}.")
    if options.every is not None and options.every < 1:
        raise ValueError(f"--every is {options.every}. Give a number of steps, from 1.")
    keywords = {name: vars(options)[name] for name in READER_OPTIONS}
    keywords = {name: value for name, value in keywords.items() if value is not None}
    with redirect_stdout(io.StringIO()) as notes:
        try:
            features, y = read_xy(options.animate, options.y, options.x, **keywords)
        except ValueError as error:
            raise ValueError(READER_KEYWORD.sub(format_reader_flag, str(error))) from None
        if features.shape[1] != 1:
            raise ValueError(f"--x {options.x} holds categories. Give one of numbers or dates.")
        x = features.iloc[:, 0]
        if "dates, in decimal years" in notes.getvalue():  # a tick 2026.05 would read as May
            x = x.rename(f"{x.name} (decimal years)")
        animation = animate_fit(x, y, options.every, title=options.title)
    yield from READER_KEYWORD.sub(format_reader_flag, notes.getvalue()).splitlines()
    if output.is_file():
        course.back_up_file(output)
    animation.save(output)
    yield animation.equation or ""
