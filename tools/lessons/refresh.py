"""Run notebooks and save their outputs: `python -m tools.lessons.refresh [NOTEBOOK ...]`."""

import os
import sys
from pathlib import Path

import matplotlib.font_manager  # noqa: F401 (builds the font cache, so that no kernel reports it)
import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

from gdlab.course import add_manifest
from gdlab.widgets import WIDGET_MIME_TYPE
from tools.lessons.tags import apply_tags

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
LESSONS = [path for path in NOTEBOOKS if path.name[:2].isdigit()]  # indexed by lesson number
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def execute(notebook: nbformat.NotebookNode, working_directory: Path) -> nbformat.NotebookNode:
    """Run every cell in a new kernel, and remove the metadata that differs between runs."""
    notebook.metadata = nbformat.from_dict(METADATA)
    NotebookClient(
        notebook,
        config=Config({"KernelManager": {"transport_encryption": "auto"}}),  # or the kernel warns
        store_widget_state=False,
        record_timing=False,
        coalesce_streams=True,
        resources={"metadata": {"path": working_directory}},
    ).execute(env=os.environ | {"TQDM_DISABLE": "1"})
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = remove_widget_views(cell.outputs)
    add_manifest(notebook)
    return notebook


def remove_widget_views(outputs: list[nbformat.NotebookNode]) -> list[nbformat.NotebookNode]:
    """Drop widget views, which need a kernel, and their random model ids from the still images."""
    static_outputs: list[nbformat.NotebookNode] = []
    for output in outputs:
        if view := output.get("data", {}).get(WIDGET_MIME_TYPE):
            still = static_outputs[-1].get("data", {}) if static_outputs else {}
            if html := still.get("text/html"):
                still["text/html"] = html.replace(f" gdlab-still-{view['model_id']}", "")
        else:
            static_outputs.append(output)
    return static_outputs


def refresh_notebook(path: Path) -> bool:
    """Run the notebook at `path` and save it. Return True if the file changed."""
    old_text = path.read_text(encoding="utf-8")
    notebook = nbformat.reads(old_text, 4)
    apply_tags(notebook, path)
    execute(notebook, path.parent)
    new_text: str = nbformat.writes(notebook) + "\n"
    if new_text != old_text:
        path.write_text(new_text, encoding="utf-8", newline="\n")
    return new_text != old_text


if __name__ == "__main__":
    for notebook_path in [Path(name) for name in sys.argv[1:]] or NOTEBOOKS:
        print("refreshed" if refresh_notebook(notebook_path) else "unchanged", notebook_path.name)
