"""Counterpoint: `graph.invoke`, or `run` for a stored debate."""

from typing import Any

from counterpoint.graph import graph


def debate(job: dict[str, Any]) -> dict[str, Any]:
    given, context = {"proposal": job["proposal"]}, {"model": job["model"], **job["settings"]}
    if job["stored"]:
        from counterpoint.runs import run

        return run(given, context=context)
    return graph.invoke(given, context=context)
