from tests.parity.test_c_udf import build, points, test_a_c_function_is_a_udf_in_python_and_in_sql

__all__ = ["build", "points", "test_a_c_function_is_a_udf_in_python_and_in_sql"]
