"""Says what a model's validation error means to the person who wrote the manifest."""

import difflib
import json
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails
from yaml import ScalarNode

from stretto.manifests.documents import FieldPath, Tree

_TYPES = {
    "string_type": "a string",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "list_type": "a list, like [a, b]",
    "dict_type": "a mapping, like {name: value}",
    "model_type": "a mapping, like {name: value}",
}
_BOUNDS = {
    "greater_than": "more than",
    "greater_than_equal": "at least",
    "less_than": "less than",
    "less_than_equal": "at most",
}
# How deep to look for the right place of a field that stands in the wrong one.
_DEPTH = 4


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_folded = {name.lower(): name for name in known}
    found = difflib.get_close_matches(word.lower(), by_folded, n=1, cutoff=cutoff)
    return by_folded[found[0]] if found else None


def dotted(path: FieldPath) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


def explain(
    error: ValidationError,
    model: type[BaseModel],
    tree: Tree,
    *,
    within: FieldPath = (),
    at: FieldPath = (),
) -> Iterator[tuple[FieldPath, str]]:
    """`within` leads from the tree to the model, and `at` from there to what was validated."""
    errors = error.errors(include_url=False)
    for details in errors:
        details["loc"] = (*at, *details["loc"])
    # A required field that is only misspelt is one mistake, not two.
    meant = {_meant(model, e["loc"]) for e in errors if e["type"] == "extra_forbidden"}
    for details in errors:
        if details["type"] != "missing" or details["loc"] not in meant:
            yield (*within, *details["loc"]), _message(details, model, tree, within)


def _message(details: ErrorDetails, model: type[BaseModel], tree: Tree, within: FieldPath) -> str:
    kind, path, value = details["type"], details["loc"], details["input"]
    context = details.get("ctx", {})
    if kind == "extra_forbidden":
        return _unknown_field(model, path, within)
    if kind == "missing":
        about = _fields(model, path[:-1])[str(path[-1])].description or ""
        return f"This field is required. Add it. {' '.join(about.split())}".strip()
    if kind in _TYPES:
        return _wrong_type(kind, value, tree.find((*within, *path))[1])
    if kind in _BOUNDS:
        (bound,) = context.values()
        return f"Must be {_BOUNDS[kind]} {str(bound).removesuffix('.0')}, not {value}."
    if kind == "literal_error":
        choices = context["expected"].replace("'", "")
        guess = nearest(str(value), choices.replace(" or ", ", ").split(", "))
        hint = f' Did you mean "{guess}"?' if guess and guess != choices else ""
        return f"Must be {choices}, not {_shown(value)}.{hint}"
    if kind in ("too_short", "string_too_short") and not value:
        return "Must not be empty."
    if kind in ("too_long", "string_too_long"):
        unit = "entries" if kind == "too_long" else "characters"
        return f"Must have at most {context['max_length']} {unit}, not {len(value)}."
    text = str(context.get("error", details["msg"])).removesuffix(".")
    return f"{text.replace('must', 'Must', 1) if text.startswith('must') else text}."


def _wrong_type(kind: str, value: object, node: object) -> str:
    written = node.value if isinstance(node, ScalarNode) else None
    if kind == "string_type" and written:
        meaning = "a number" if type(value) in (int, float) else _shown(value)
        return f'Must be a string, and YAML reads {written} as {meaning}. Write "{written}".'
    if kind == "string_type" and isinstance(value, dict):
        return 'Must be a string, not a mapping. Quote a value that holds ": " or braces.'
    quoted = isinstance(value, str) and (
        value in ("true", "false") or value.replace(".", "", 1).isdigit()
    )
    hint = " Remove the quotes." if quoted and kind != "list_type" else ""
    return f"Must be {_TYPES[kind]}, not {_shown(value)}.{hint}"


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."


def _unknown_field(model: type[BaseModel], path: FieldPath, within: FieldPath) -> str:
    problem = "There is no such field."
    meant = _meant(model, path)
    if meant is None:
        return f"{problem} The fields here are {', '.join(_fields(model, path[:-1]))}."
    if meant[:-1] == path[:-1]:
        return f'{problem} Did you mean "{meant[-1]}"?'
    return f"There is no such field here. Move it to {dotted((*within, *meant))}."


def _meant(model: type[BaseModel], path: FieldPath) -> FieldPath | None:
    name, siblings = str(path[-1]), _fields(model, path[:-1])
    guess = nearest(name, siblings, cutoff=0.8)
    if guess is None:
        places = (p for p in _paths(model, ()) if p[-1] == name and p[0] != "status")
        if place := min(places, key=len, default=None):
            return place
        guess = nearest(name, siblings)
    return None if guess is None else (*path[:-1], guess)


def _paths(model: type[BaseModel], path: FieldPath) -> Iterator[FieldPath]:
    for name in _fields(model, path) if len(path) < _DEPTH else ():
        yield (*path, name)
        yield from _paths(model, (*path, name))


def _fields(annotation: Any, path: FieldPath) -> dict[str, FieldInfo]:
    """The fields of the model that lies at `path` below a type, by the names that people write."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = {field.alias or name: field for name, field in annotation.model_fields.items()}
        if not path:
            return fields
        field = fields.get(str(path[0]))
        return _fields(field.annotation, path[1:]) if field else {}
    arguments = get_args(annotation)
    if getattr(annotation, "__origin__", None) in (list, dict):
        return _fields(arguments[-1], path[1:]) if path else {}
    return next(filter(None, (_fields(argument, path) for argument in arguments)), {})
