import pytest

from tests.parity.functions import casebook


@pytest.mark.parametrize("table", casebook.all_tables(), ids=lambda table: table.place)
def test_expressions_give_sparks_answers(spark, table, request):
    on_volley = request.config.getoption("engine") == "volley"
    expected = [(on_volley and case.volley) or case.spark for case in table.cases]
    answers = zip(table.cases, expected, casebook.Runner(spark, table).answers(), strict=True)
    wrong = [case.line + casebook.difference(a, b) for case, a, b in answers if not casebook.agree(str(a), b)]
    if wrong:
        pytest.fail("\n".join(wrong), pytrace=False)
