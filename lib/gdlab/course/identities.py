"""Decide whose each submitted file is: by the roster, a platform's pattern, directory or name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from gdlab.course.notebooks import DEFAULT_DIRECTORY, list_lessons
from gdlab.course.records import locate_exercises
from gdlab.course.roster import RosterEntry
from gdlab.course.submissions import Submissions
from gdlab.exercises import LOG_NAME

CANVAS = re.compile(r"([^_]+)(?i:_LATE)?_(\d+|(?<=^anon_)[^_]+)_[1-9]\d*_.+")
MOODLE = re.compile(r"(.+)_(\d+)_assignsubmission_.*")
BLACKBOARD = re.compile(r"(.+?_.+?)_[^\W\d_]+_\d{4}(?:-\d\d){5}.*")  # "attempt" is translated
MAX_COPIES = 5  # of one lesson, in one learner's directory


class File(NamedTuple):
    path: PurePosixPath
    lesson: str
    names: tuple[str, ...]  # of the source, the directories and the file, less the lesson's name


class Identity(NamedTuple):
    key: str  # files with one key are one learner's, unless `split_namesakes` finds a conflict
    name: str
    id: str = ""
    qualifier: str = ""  # what would distinguish two learners with this key
    scope: str = ""  # the download within which qualifiers are comparable
    note: str = ""


def identify_learners(
    submissions: Submissions, roster: Sequence[RosterEntry]
) -> dict[File, Identity]:
    """Return the learner of each file. The key of the roster's entry i is "/i"."""
    files, locations, aliases = [], locate_exercises(), index_aliases(roster)
    log_directories = {path.parent for path in submissions.files if path.name == LOG_NAME}
    for path, progress in submissions.files.items():
        # Only notebooks have sections. One may begin with an earlier lesson's exercise.
        lessons = [locations[name].file_name for name in progress.sections if name in locations]
        names = list_names(path, log_directories)
        files.append(File(path, max(lessons, default=progress.title), names))
    on_platform = match_platforms(files, submissions.submitters)
    others = [file for file in files if file not in on_platform]
    identities = dict(match_directories(others, 1)) | on_platform
    for file, identity in identities.items() if roster else ():
        if file in on_platform:
            by_name, by_id = (
                aliases[normalize_alias(each)] for each in (identity.name, identity.id)
            )
            matches = by_name & by_id or by_name or by_id
            qualifier = identity.id or identity.qualifier
        else:
            matches, qualifier = search_roster(file.names, aliases)
        if len(matches) == 1:
            (index,) = matches
            entry = roster[index]
            identities[file] = Identity(
                f"/{index}", entry.name, entry.id, qualifier, identity.scope
            )
        else:
            note = "matches several learners in the roster" if matches else "not in the roster"
            identities[file] = identity._replace(note=note)
    return identities | dict(split_namesakes(identities))


def match_platforms(
    files: list[File], submitters: dict[PurePosixPath, tuple[str, str]]
) -> dict[File, Identity]:
    found, canvas, blackboard = {}, {}, {}
    for file in files:
        for part in reversed([file.path, *file.path.parents[:-1]]):
            text, scope = compile_lesson_names().sub("lesson", part.name), str(part.parent)
            if part in submitters:
                name, learner_id = submitters[part]
                found[file] = Identity(learner_id or name, name, learner_id, part.name, scope)
            elif match := MOODLE.fullmatch(text):
                found[file] = Identity(normalize_name(match[1]), match[1], "", match[2], scope)
            elif match := BLACKBOARD.fullmatch(part.name):
                blackboard[file] = tuple(match[1].split("_"))
            elif match := CANVAS.fullmatch(text):
                name = match[2] if match[1] == "anon" else match[1]
                canvas[file] = Identity(f"#{match[2]}", name, match[2], name, scope)
            elif part.parent.stem == "submitted" and part != file.path:  # nbgrader
                found[file] = Identity(normalize_name(part.name), part.name, part.name)
            else:
                continue
            break
    # Names such as hw_4_1_ana and hw_4_1_bo fit Canvas's pattern, but share its "id".
    if len({identity.key for identity in canvas.values()}) > 1 or count_copies(canvas) < 2:
        found |= canvas
    return found | dict(remove_blackboard_titles(blackboard))


def remove_blackboard_titles(
    prefixes: dict[File, tuple[str, ...]],
) -> Iterator[tuple[File, Identity]]:
    """Split the tokens of TITLE_USERNAME. The title is common to one lesson's files."""
    titles = set()
    for files in group_by(prefixes, lambda file: (file.path.parent, file.lesson)).values():
        if len(distinct := {prefixes[file] for file in files}) > 1:
            columns = zip(*(tokens[:-1] for tokens in distinct), strict=False)
            titles.add(tuple(x[0] for x in takewhile(lambda x: len(set(x)) == 1, columns)))
    for file, tokens in prefixes.items():
        length = next((end for end in range(1, len(tokens)) if tokens[:end] in titles), 1)
        username = "_".join(tokens[length:])
        yield file, Identity(normalize_name(username), username, username)


def match_directories(files: list[File], depth: int) -> Iterator[tuple[File, Identity]]:
    """Identify the `files` of one shared directory, whose entries are at `depth` in `names`."""
    direct = [file for file in files if len(file.names) == depth + 1]
    nested = [file for file in files if len(file.names) > depth + 1]
    is_one_learner = all(file.names[depth:] == ("",) for file in files)
    for file in direct:
        yield file, create_identity(file, depth - 1 if is_one_learner else depth)
    directories = group_by(nested, lambda file: file.names[depth])
    copies = {name: count_copies(members) for name, members in directories.items()}
    is_sole = len(directories) == 1 and not direct
    # In a shared directory, files need their learners' names and repeat a lesson.
    has_unnamed_lesson = any(file.names[depth + 1 :] == ("",) for file in nested)
    has_few_repeats = 2 * sum(count > 1 for count in copies.values()) < len(copies)
    for name, members in directories.items():
        if has_unnamed_lesson or (has_few_repeats and not is_sole):
            is_shared = copies[name] > MAX_COPIES
        else:
            is_shared = copies[name] > 1 or (is_sole and len({x.names for x in members}) > 1)
        if is_shared:
            is_flat = all(len(file.names) == depth + 2 for file in members)
            is_doubtful = not is_sole or (is_flat and copies[name] <= MAX_COPIES)
            note = f"{name} was read as a directory of several learners" if is_doubtful else ""
            for file, identity in match_directories(members, depth + 1):
                yield file, identity._replace(note=identity.note or note)
        else:
            note = "has several copies of a lesson" if copies[name] > 1 else ""
            yield from ((file, create_identity(file, depth, note)) for file in members)


def create_identity(file: File, depth: int, note: str = "") -> Identity:
    name, location = file.names[depth], "/".join(file.names[1 : depth + 1])
    if key := normalize_name(re.sub(r" ?\(\d+\)$", "", name)):  # a browser numbers downloads
        return Identity(key, name, qualifier=location.casefold(), note=note)
    return Identity(f"?{location}", f"(no name) {location}".strip(), note="has no name")


def count_copies(files: Iterable[File]) -> int:
    """Return the largest number of differently named copies of one lesson."""
    groups = group_by(files, lambda file: file.lesson).values()
    return max((len({file.names for file in group}) for group in groups), default=0)


def split_namesakes(identities: dict[File, Identity]) -> Iterator[tuple[File, Identity]]:
    """Split each key that has the same lesson under several qualifiers in one download."""
    qualifiers = defaultdict(set)
    for file, identity in identities.items():
        qualifiers[identity.key, identity.scope, file.lesson].add(identity.qualifier)
    ambiguous = {key for (key, _, _), found in qualifiers.items() if len(found) > 1}
    for file, (key, name, _, qualifier, _, _) in identities.items():
        if key in ambiguous:
            label = name if qualifier in ("", name.casefold()) else f"{name} [{qualifier}]"
            note = "may be the same learner as another row"
            yield file, Identity(f"{key}/{qualifier}", label, note=note)


def group_by[T, K](items: Iterable[T], get_key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[get_key(item)].append(item)
    return groups


@cache
def compile_lesson_names() -> re.Pattern[str]:
    stems = [re.sub(r"^\d+_", r"(?:\g<0>)?", path.stem) for path in list_lessons()]
    names = "|".join([*stems, DEFAULT_DIRECTORY, PurePosixPath(LOG_NAME).stem])
    return re.compile(rf"(?i)(?<![^\W_])(?:{names.replace('_', '[ _-]')})(?![^\W_])")


def strip_lesson_name(name: str) -> str:
    """Remove the extension, the lesson's name, and what Colab and Jupyter add to a copy's name."""
    name = re.sub(r"(?i)\.(ipynb.*|jsonl|zip)$", "", unicodedata.normalize("NFC", name))
    name = re.sub(r"^Copy[ _]of[ _]|-Copy\d+$", "", name)
    return re.sub(r"[ _-]{2,}", " ", compile_lesson_names().sub("", name)).strip(" _-")


def list_names(path: PurePosixPath, log_directories: set[PurePosixPath]) -> tuple[str, ...]:
    parts = [*path.parts, ""] if len(path.parts) == 1 else list(path.parts)
    for directory in path.parents:  # everything inside a course directory is one learner's
        if directory in log_directories or directory.name == DEFAULT_DIRECTORY:
            parts = [*directory.parts, ""]
            break
    source, *directories, file_name = map(strip_lesson_name, parts)
    return source, *filter(None, directories), file_name


def normalize_name(name: str) -> str:
    return " ".join(re.findall(r"[^ _,.\-]+", unicodedata.normalize("NFC", name).casefold()))


def normalize_alias(name: str) -> str:
    """Keep only letters and digits, without accents, as platforms do in file names."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def index_aliases(roster: Sequence[RosterEntry]) -> defaultdict[str, set[int]]:
    """Map each name (starting from any of its tokens), id and email user to roster indices."""
    aliases = defaultdict(set)
    for index, entry in enumerate(roster):
        tokens = normalize_name(entry.aliases[0]).split()
        names = ["".join(tokens[start:] + tokens[:start]) for start in range(len(tokens))]
        for alias in [*names, *entry.aliases, *(each.partition("@")[0] for each in entry.aliases)]:
            aliases[normalize_alias(alias)].add(index)
    aliases[""] = set()
    return aliases


def search_roster(names: Sequence[str], aliases: dict[str, set[int]]) -> tuple[set[int], str]:
    """Return the learners that a whole name in a path matches, or else a part of one does."""
    for name in names[1:]:
        if matches := aliases.get(normalize_alias(name)):
            return matches, ""
    for name in [*names[1:], names[0]]:
        tokens, matches, covered = normalize_name(name).split(), set(), 0
        spans = combinations(range(len(tokens) + 1), 2)
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):  # longest first
            text = normalize_alias("".join(tokens[start:end]))
            is_small_number = text.isdigit() and len(text) < 4  # such as that of an assignment
            if end > covered and aliases.get(text) and not is_small_number:
                matches, covered = matches | aliases[text], end
        if matches:
            return matches, name
    return set(), ""
