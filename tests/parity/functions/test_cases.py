import pytest

from tests.parity.functions import casebook


@pytest.mark.parametrize("table", casebook.all_tables(), ids=lambda table: table.place)
def test_expressions_give_sparks_answers(spark, table, request):
    on_volley = request.config.getoption("engine") == "volley"
    expected = [(on_volley and case.volley) or case.spark for case in table.cases]
    if wrong := casebook.disagreements(table, casebook.Runner(spark, table).answers(), expected):
        pytest.fail("\n".join(wrong), pytrace=False)
