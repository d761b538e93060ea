import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shorter", "check"),
    [
        ("1_train_and_watch", {"STEPS": 24_000}, "assert scores.return_mean > 50, scores"),
        ("2_tabular", {}, "assert (run.dir / 'curves.csv').exists()"),
        (
            "3_compare",
            {"STEPS": 400, "EVALUATIONS": 1, "TRIALS": 1, "SEEDS": 1},
            "assert len(scores) == 3",
        ),
    ],
)
def test_the_notebook_runs_in_an_empty_folder(name, shorter, check, tmp_path):
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    for constant, value in shorter.items():
        cell = notebook.cells[1]
        cell.source, count = re.subn(rf"(?m)^{constant} = .*", f"{constant} = {value}", cell.source)
        assert count == 1
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert any("image/png" in data for data in shown)
