"""What planning raises: pyspark's own classes, with Spark's error conditions."""

from pyspark.errors.exceptions.connect import AnalysisException, ParseException, UnsupportedOperationException


def invalid(condition: str, message: str) -> AnalysisException:
    """Spark would reject this too."""
    return AnalysisException(message=f"[{condition}] {message}", errorClass=condition)


def unparsable(message: str, condition: str = "PARSE_SYNTAX_ERROR") -> ParseException:
    return ParseException(message=f"[{condition}] {message}", errorClass=condition)


def refused(what: str) -> UnsupportedOperationException:
    """Spark may accept this, but Volley cannot do it exactly."""
    return UnsupportedOperationException(message=f"Volley does not support {what}.")
