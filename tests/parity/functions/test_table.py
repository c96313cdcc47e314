import re

from tests.parity.functions import casebook, manual

KEYWORDS = {"and", "or", "not", "in", "div", "between", "when"}


def test_every_function_has_a_case():
    cases = [
        case for table in casebook.all_tables() for case in table.cases if case.spark and case.spark[0] != "!"
    ]
    queries = [table.query for table in casebook.all_tables()]
    text = re.sub(r"'[^']*'", "", "\n".join([*(case.sql for case in cases), *queries]).lower())
    called = set(re.findall(r"(\w+)\(", text)) | set(re.findall(r"[-+*/%&|^~!<=>]+", text))
    called |= KEYWORDS & set(re.findall(r"\w+", text))
    assert sorted(manual.all_functions().keys() - called) == []


def test_limits_are_of_functions_that_exist():
    known = manual.all_functions()
    assert [name for names in manual.table.LIMITS for name in names.split() if name not in known] == []


def test_the_manual_is_current():
    assert manual.PAGE.read_text() == manual.page(), "run python -m tests.parity.functions.manual"
