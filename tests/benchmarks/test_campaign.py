import ast

import pytest
from benchmarks.catalogue import FAULTS
from benchmarks.faults import try_fault

from benchmarks.compat import REFACTORING
from benchmarks.scratch import CHECKOUT


def test_every_edit_still_fits_the_source():
    for edit in (*(fault.edit for fault in FAULTS), *REFACTORING):
        source = (CHECKOUT / "rscan" / edit.file).read_text()
        assert ast.dump(ast.parse(edit.applied(CHECKOUT))) != ast.dump(ast.parse(source))


@pytest.mark.parametrize("name", ["bicubic filter", "one stage 0.1% larger"])
def test_the_lite_suite_catches_and_locates_a_fault(name, tmp_path):
    trial = try_fault(next(fault for fault in FAULTS if fault.name == name), tmp_path)
    assert trial.caught
    assert trial.located
