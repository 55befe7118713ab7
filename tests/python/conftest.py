import pytest

from npusim import tik


@pytest.fixture(autouse=True)
def default_chip():
    """The chosen chip belongs to the process, so no test may inherit another's."""
    tik.set_current_compile_soc_info("Ascend310")
