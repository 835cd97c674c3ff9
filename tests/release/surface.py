"""Describes what a program can rely on in the installed Counterpoint: exports, signatures, fields and flags."""

import dataclasses
import importlib
import inspect
from typing import Literal, get_args, get_origin

import typer
from pydantic import BaseModel

PUBLIC_MODULES = ("graph", "runs", "documents", "reports", "evals")
# Not exported, but a page of the manual imports them.
DOCUMENTED_IMPORTS = (("debate.figures", "check_figure"), ("cli.app", "main"))


def describe():
    """By name, what it `offers`, which may only grow, and the arguments that it `requires`, which may only shrink."""
    from counterpoint.cli.app import app
    from counterpoint.graph import graph

    names = [(module, name) for module in PUBLIC_MODULES for name in _module(module).__all__]
    surface = dict(_commands("counterpoint", typer.main.get_command(app)))
    for module, name in [*names, *DOCUMENTED_IMPORTS]:
        surface.update(_export(f"{module}.{name}", getattr(_module(module), name)))
    for side, schema in (("input", graph.get_input_jsonschema()), ("output", graph.get_output_jsonschema())):
        surface[f"the graph's {side}"] = _entry(schema["properties"])
    return surface


def breaks(released, current):
    """Each way in which a program written against `released` could fail on `current`."""
    found = [f"{name} is gone" for name in released if name not in current]
    for name in released.keys() & current.keys():
        then, now = released[name], current[name]
        found += [f"{name} lost {item}" for item in then["offers"] if item not in now["offers"]]
        found += [f"{name} now requires {item}" for item in now["requires"] if item not in then["requires"]]
    return sorted(found)


def _module(name):
    return importlib.import_module(f"counterpoint.{name}")


def _entry(offers=(), requires=()):
    return {"offers": sorted(set(offers)), "requires": sorted(requires)}


def _is_ours(thing):
    return getattr(thing, "__module__", "").startswith("counterpoint.")


def _export(name, thing):
    if inspect.isclass(thing):
        yield from _class(name, thing)
    elif inspect.isfunction(thing):
        yield from _function(name, thing)
    else:
        yield name, _entry()


def _function(name, function):
    signature = inspect.signature(function)
    offers, requires = ["await" if inspect.iscoroutinefunction(function) else "a plain call"], []
    for place, parameter in enumerate(p for p in signature.parameters.values() if p.name != "self"):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.kind != parameter.POSITIONAL_ONLY:
            offers.append(f"{parameter.name}=")
        if parameter.kind != parameter.KEYWORD_ONLY:
            offers.append(f"{parameter.name} at {place}")
        if parameter.default is parameter.empty:
            requires.append(parameter.name)
    yield name, _entry(offers, requires)
    if result := sorted(_fields(signature.return_annotation)):
        yield f"the result of {name}", _entry(result)


def _class(name, cls):
    errors = [f"caught as {base.__name__}" for base in cls.__mro__[1:-1] if issubclass(cls, Exception)]
    members = {member for base in cls.__mro__ if _is_ours(base) for member in vars(base)}
    public = sorted(member for member in members if not member.startswith(("_", "model_")))
    public += sorted(members & {"__call__", "__enter__"})
    is_model = issubclass(cls, BaseModel)
    required = [field for field, info in cls.model_fields.items() if info.is_required()] if is_model else []
    yield name, _entry([*errors, *public, *_fields(cls)], required)
    for member in public:
        if inspect.isfunction(method := getattr(cls, member, None)):
            yield from _function(f"{name}.{member}", method)
    if not is_model and inspect.isfunction(cls.__init__):
        yield from _function(f"{name}()", cls.__init__)


def _fields(annotation, path="", within=()):
    """Fields by their path, such as `decision.verdict`, so that a class that is not exported may be renamed."""
    if get_origin(annotation) is Literal:
        yield from (f"{path} = {value}" for value in get_args(annotation))
    elif get_args(annotation):
        for argument in get_args(annotation):
            yield from _fields(argument, path, within)
    elif inspect.isclass(annotation) and _is_ours(annotation) and annotation not in within:
        for base in getattr(annotation, "__orig_bases__", ()):  # a subclass of list[Proposal] is still one
            yield from _fields(base, path, (*within, annotation))
        for name, inner in _own_fields(annotation).items():
            yield (field := f"{path}.{name}".removeprefix("."))
            yield from _fields(inner, field, (*within, annotation))


def _own_fields(cls):
    if issubclass(cls, BaseModel):
        ours = {name for base in cls.__mro__ if _is_ours(base) for name in inspect.get_annotations(base)}
        return {name: field.annotation for name, field in cls.model_fields.items() if name in ours}
    if dataclasses.is_dataclass(cls):
        return {field.name: field.type for field in dataclasses.fields(cls) if not field.name.startswith("_")}
    return {}


def _commands(name, command):
    options = [one for one in command.params if one.param_type_name == "option"]
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    offers = [flag if one.is_flag else f"{flag} VALUE" for one in options for flag in one.opts + one.secondary_opts]
    offers += [f"{one.opts[0]} repeated" for one in options if one.multiple]
    offers += [f"argument {place}" for place in range(len(arguments))]
    offers += [f"more of argument {place}" for place, one in enumerate(arguments) if one.nargs == -1]
    requires = [one.opts[0] for one in options if one.required]
    requires += [f"argument {place}" for place, one in enumerate(arguments) if one.required]
    yield name, _entry(offers, requires)
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", inner)
