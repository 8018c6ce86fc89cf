from pathlib import Path

import pytest

from pickcell_nodes.description import launch_arguments, shipped_config

DEFAULTS = {"rig": "", "cell": "", "namespace": "", "part": "both", "pictures": "", "records": "records.jsonl"}


@pytest.mark.parametrize("part", ["both", "motion", "perception"])
def test_a_real_cell_never_gets_the_demos_cell_file(part):
    real = DEFAULTS | {"hardware": "real", "rig": "rig.yaml", "part": part}
    with pytest.raises(ValueError, match="needs cell:=FILE"):
        launch_arguments(real)
    assert launch_arguments(real | {"cell": "site.yaml"})["cell"] == "site.yaml"


def test_a_simulated_cell_gets_the_demos_cell_file_unless_it_names_another():
    simulated = DEFAULTS | {"hardware": "sim"}
    assert launch_arguments(simulated)["cell"] == str(shipped_config("cell.yaml"))
    assert launch_arguments(simulated | {"cell": "site.yaml"})["cell"] == "site.yaml"


def test_a_mock_cell_keeps_away_from_a_real_cells_topics_and_records():
    mock = DEFAULTS | {"hardware": "mock"}
    given = launch_arguments(mock)
    assert (given["namespace"], given["records"][:9], Path(given["rig"]).is_file()) == ("mock", "out/mock-", True)
    with pytest.raises(ValueError, match="together with pictures"):
        launch_arguments(mock | {"rig": "rig.yaml"})
