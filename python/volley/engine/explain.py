"""The text of explain()."""

from collections.abc import Iterator

from volley.plan.steps import Step


def explained(root: Step, *, extended: bool) -> str:
    seen: set[Step] = set()

    def lines(step: Step, first: str, rest: str) -> Iterator[str]:
        while not step.title:
            step = step.inputs[0]
        if step in seen:
            yield f"{first}{step.title} (read again from a spool)"
            return
        seen.add(step)
        yield first + step.title
        if extended and step.detail:
            yield f"{rest}{'|' if step.inputs else ' '}  {step.detail}"
        for source in step.inputs:
            yield from lines(source, rest + "+- ", rest + ("   " if source is step.inputs[-1] else "|  "))

    return "\n".join(["== Steps ==", *lines(root, "", ""), ""])
