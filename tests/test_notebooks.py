from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("1_train_and_watch", "assert scores.return_mean > 0.5, scores.return_mean"),
        ("2_tabular", "assert (run.dir / 'curves.csv').exists()"),
        ("3_report", "assert len(scores.rows) >= 4 and page.exists()"),
    ],
)
def test_the_notebook_runs_in_an_empty_folder(name, check, tmp_path):
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert any("image/png" in data for data in shown)
