"""A course directory and a class: copies, updates, progress, reports, homework and quizzes."""

from gdlab.course.course_progress import progress
from gdlab.course.files import OUTPUT_BACKUP_DIRECTORY, back_up_file
from gdlab.course.homework import write_homework
from gdlab.course.lessons import copy_lessons, find_course_directory, launch_lab, render_lesson_copy
from gdlab.course.notebooks import add_manifest, get_exercise_name, list_lessons, serialize_notebook
from gdlab.course.quiz import write_quiz
from gdlab.course.records import read_notebook_progress
from gdlab.course.report import write_report
from gdlab.course.roster import read_roster
from gdlab.course.update import prepare_course

__all__ = [
    "OUTPUT_BACKUP_DIRECTORY",
    "add_manifest",
    "back_up_file",
    "copy_lessons",
    "find_course_directory",
    "get_exercise_name",
    "launch_lab",
    "list_lessons",
    "prepare_course",
    "progress",
    "read_notebook_progress",
    "read_roster",
    "render_lesson_copy",
    "serialize_notebook",
    "write_homework",
    "write_quiz",
    "write_report",
]
