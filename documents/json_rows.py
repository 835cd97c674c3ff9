"""JSON and JSON Lines as a table."""

import json
import re
from collections.abc import Collection
from typing import Any, cast

from ..debate.errors import InputError
from .lines import one_line, tidy
from .rows import Row, Table, free_key, normalise_header

_SURROGATE = re.compile("[\ud800-\udfff]")


def json_table(text: str, name: str, wanted: Collection[str]) -> Table:
    """A list of objects or of texts, an object that holds such a list, objects by id, one object, or one a line."""
    table = Table({}, [])
    try:
        items = _items(_parse(text), name, wanted)
    except (ValueError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        if not (name.lower().endswith((".jsonl", ".ndjson")) or re.match(r"\s*\{.*\}\s*\n\s*\{", text)):
            raise InputError(f"{name} is not valid JSON: {error}. Correct it, or export it again.") from None
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                table.rows.append(_line(f"line {number}", line, table.labels))
    else:
        table.rows.extend(_row(f"item {number}", item, table.labels) for number, item in enumerate(items, 1))
    for row in table.rows:
        row.cells.update({key: "" for key in table.labels if key not in row.cells})
    return table


def _parse(text: str) -> Any:
    return json.loads(text, strict=False, object_pairs_hook=_keep_repeats)


def _keep_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key would hide the earlier value. Trailing spaces keep it apart until headers are numbered."""
    result: dict[str, Any] = {}
    for key, value in pairs:
        while key in result:
            key += " "
        result[key] = value
    return result


def _items(value: Any, name: str, wanted: Collection[str]) -> list[Any]:
    if not isinstance(value, dict):
        return cast(list[Any], value) if isinstance(value, list) else [value]
    members = cast(dict[str, Any], value)
    lists = {key: member for key, member in members.items() if _is_list_of(member, dict)}
    if named := [member for key, member in members.items() if normalise_header(key) == "proposals"]:
        return _items(named[0], name, wanted)
    if holders := [key for key, items in lists.items() if _has_any(items[0], wanted)]:
        if any(len(member) > 80 for member in members.values() if isinstance(member, str)) and _has_any(value, wanted):
            return [value]  # one proposal, with a list such as its budget lines
        if len(holders) > 1:
            raise InputError(f'{name} holds several lists ({", ".join(holders)}). Name the right one "proposals".')
        return lists[holders[0]]
    if _has_any(members, wanted):
        return [members]
    if members and all(isinstance(member, dict) for member in members.values()):
        return [{"id": key.rstrip(), **member} for key, member in members.items()]
    return next(iter(lists.values())) if len(lists) == 1 else [members]


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and value != [] and isinstance(value[0], kind)


def _has_any(item: Any, wanted: Collection[str]) -> bool:
    return any(normalise_header(key) in wanted for key in item)


def _line(place: str, line: str, labels: dict[str, str]) -> Row:
    try:
        return _row(place, _parse(line), labels)
    except (ValueError, RecursionError) as error:
        return Row(place, {}, f"it is not valid JSON ({getattr(error, 'msg', error)}). Put one whole object on a line.")


def _row(place: str, item: Any, labels: dict[str, str]) -> Row:
    if not isinstance(item, dict | str):
        return Row(place, {}, 'it is neither an object nor a text. Write it as {"proposal": "..."}.')
    row = Row(place, {})
    for label, value in ({"proposal": item} if isinstance(item, str) else cast(dict[str, Any], item)).items():
        label = one_line(_SURROGATE.sub("\ufffd", label))
        key = free_key(normalise_header(label), row.cells)
        labels.setdefault(key, label)
        text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        row.cells[key] = tidy(_SURROGATE.sub("\ufffd", text))
        if _SURROGATE.search(text):
            row.faults[key] = f'"{label}" has half of a character (a lone surrogate). Export it again.'
    return row
