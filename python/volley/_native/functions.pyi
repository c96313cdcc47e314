def run(
    kernel: str, arrays: list[object], result_type: object, trying: bool, helper: object, /
) -> tuple[object, object]:
    """Applies a kernel of src/functions to Arrow arrays of one length. Gives the pair of capsules."""
