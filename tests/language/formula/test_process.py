import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula import Scope, evaluate_formula, parse_formula


def work_out(text, **variables):
    return evaluate_formula(parse_formula(text), Scope(variables))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit on memory")
def test_an_enormous_formula_is_refused_and_the_next_works():
    steps = ", ".join(f"t_{n + 1}, {' & '.join([f't_{n}'] * 9)}" for n in range(7))
    with pytest.raises(CellFault, match="more than 3 seconds or 1,024 MB"):
        work_out(f'LET(t_0, REPT("x", 30000), {steps}, LEN(t_7))')
    assert work_out("SUM(1, 2)") == 3


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda n: work_out("SUM(n, 1)", n=n), range(200))) == list(range(1, 201))


def test_nothing_is_left_of_the_last_formulas_values():
    work_out("SUM(secret)", secret=[5, 5, 5, 5, 5, 5])
    assert work_out("SUMIF(ones, 1, n)", ones=[1, 1, 1], n=2) == 2
