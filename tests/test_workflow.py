import re
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]


def test_the_workflow_trains_and_tests_on_macos_with_targets_that_exist():
    (file,) = (ROOT / ".github/workflows").iterdir()
    jobs = yaml.safe_load(file.read_text())["jobs"].values()
    (steps,) = [job["steps"] for job in jobs if job["runs-on"].startswith("macos")]
    used = {step["run"].split()[1] for step in steps if "run" in step}
    assert (
        {"smoke", "test"} == used <= {*re.findall(r"(?m)^(\w+):", (ROOT / "Makefile").read_text())}
    )
