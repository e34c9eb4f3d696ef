"""Rewriting a scenario's plain data in the short forms that a person would type."""

from parity.base import Json


def use_short_forms(document: dict[str, Json]) -> None:
    """Shorten the files, service replies and steps of `document` in place. It loads as the same scenario."""
    files = document.get("files", {})
    for name, file in files.items():
        if file.keys() == {"text"}:
            files[name] = file["text"]

    for service in document.get("services", {}).values():
        # A database has text in the place of routes.
        if isinstance(service, dict):
            _shorten_routes(service)

    turns = document.get("turns", [document])
    conversations = document.get("conversations", {}).values()
    for script in [*turns, *conversations]:
        if "model" in script:
            script["model"] = [_shorten_step(step) for step in script["model"]]


def _shorten_routes(routes: dict[str, Json]) -> None:
    for route, replies in routes.items():
        if len(replies) == 1:
            routes[route] = replies[0]


def _shorten_step(step: dict[str, Json]) -> dict[str, Json]:
    if "take" in step:
        # Put `take` first, so that the reader meets each value before its use.
        step = {"take": step["take"]} | step
    if "cut" in step and step["cut"].keys() == {"how"}:
        step["cut"] = step["cut"]["how"]
    if "interrupt" in step and step["interrupt"].keys() <= {"signal"}:
        step["interrupt"] = step["interrupt"].get("signal", "sigint")
    return step
