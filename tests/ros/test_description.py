import pytest

from pickcell_nodes.description import launch_arguments, shipped_config

DEFAULTS = {"rig": "", "cell": "", "namespace": "", "part": "both"}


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
