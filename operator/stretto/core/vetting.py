"""What is wrong with a stage in itself, whatever the pools: the checks that come before any pod."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping

from stretto.api.files import Input
from stretto.api.members import TableSource
from stretto.api.stage import EnsembleStageSpec
from stretto.core import pod_rules
from stretto.core.admission import Problem
from stretto.core.design import Design, DesignError
from stretto.parameters import names, templates
from stretto.parameters.table import Table
from stretto.parameters.templates import TemplateError

FieldPath = tuple[str | int, ...]
Held = tuple[Collection[str], Callable[[str], bytes]]
"""The names of an input's files, and how to read one."""


def design(spec: EnsembleStageSpec, table: Table | None) -> Design | Problem:
    try:
        return Design(spec.members, table)
    except DesignError as error:
        return Problem(("spec", "members", *error.path), "InvalidMembers", str(error))


def problems(spec: EnsembleStageSpec, members: Design | None) -> list[Problem]:
    """Without `members`, only what does not depend on them is checked."""
    found = [*_needing_a_store(spec), *pod_rules.problems(spec.template.pod_template)]
    if members is None:
        return found
    if (least := spec.members.min) and least > members.total:
        message = f"It is {least}, and there are only {members.total} members. Lower it."
        found.append(Problem(("spec", "members", "min"), "InvalidSpec", message))
    for path, text in _templates(spec):
        try:
            templates.check(text, parameters(spec, members))
        except TemplateError as error:
            found.append(Problem(("spec", *path), "InvalidTemplate", str(error)))
    found += _of_tuning(spec, members)
    if isinstance(spec.quorum, int) and spec.quorum > members.total:
        message = (
            f"The quorum is {spec.quorum}, and there are only {members.total} members. "
            "Lower it, or give a share like 90%."
        )
        found.append(Problem(("spec", "quorum"), "InvalidSpec", message))
    return found


def parameters(spec: EnsembleStageSpec, members: Design) -> list[str]:
    return [*members.names, *(spec.tuning.values if spec.tuning else ())]


def rendered(
    spec: EnsembleStageSpec, index: int, held: Held, members: Design | None
) -> Iterator[Problem]:
    """The problems of the files that an input renders, for whoever has them at hand."""
    path, file = ("spec", "inputs", index, "render"), ""
    given, (files, read) = spec.inputs[index], held
    try:
        for file in templates.selected(given.render, files):
            if members is not None:
                templates.check(templates.text_of(read(file)), parameters(spec, members))
    except TemplateError as error:
        message = f"{given.description}: {file}, line {error.line}: {error}"
        yield Problem(path, "InvalidTemplate", message)
    except ValueError as error:
        yield Problem(path, "InvalidTemplate", f"{given.description}: {error}")


def _of_tuning(spec: EnsembleStageSpec, members: Design) -> Iterator[Problem]:
    tuning, template = spec.tuning, spec.template
    if tuning is None:
        return
    try:
        names.check(parameters(spec, members))
    except ValueError as error:
        message = f"An option is a parameter like the members' own: {error}."
        yield Problem(("spec", "tuning", "options"), "InvalidSpec", message)
    yield from unused(spec, {})
    threads = template.mpi.threads_per_rank if template.mpi else 1
    for index, cores in enumerate(tuning.cores or ()):
        if cores % threads:
            message = f"{cores} is not a multiple of mpi.threadsPerRank, {threads}. Leave it out."
            yield Problem(("spec", "tuning", "cores", index), "InvalidSpec", message)


def unused(spec: EnsembleStageSpec, held: Mapping[int, Held]) -> Iterator[Problem]:
    """Options that nothing names. That is known only if all inputs to render are at hand."""
    texts = [text for _, text in _templates(spec)]
    for index, given in enumerate(spec.inputs if spec.tuning else ()):
        try:
            if given.render:
                files, read = held[index]
                texts += (
                    templates.text_of(read(f)) for f in templates.selected(given.render, files)
                )
        except (KeyError, ValueError):
            return
    for option in spec.tuning.values if spec.tuning else ():
        variable = re.compile(rf"\b{names.variable(option)}\b")
        if not any(
            templates.first_named(text, [option]) or variable.search(text) for text in texts
        ):
            message = (
                f'The template never uses "{option}", so its values would all run alike. Put '
                f"{{{{ {option} }}}} in the command, in a value of env or in a rendered file."
            )
            yield Problem(("spec", "tuning", "options", option), "InvalidSpec", message)


def _needing_a_store(spec: EnsembleStageSpec) -> Iterator[Problem]:
    sources: dict[FieldPath, Input | TableSource | None] = {
        ("members", "table"): spec.members.table,
        **{("inputs", index): given for index, given in enumerate(spec.inputs)},
    }
    for path, source in sources.items():
        if source is not None and spec.store is None and (source.path or source.local):
            field = "path" if source.path else "local"
            message = "This goes through the store, and there is none. Add spec.store, or use a "
            yield Problem(("spec", *path, field), "InvalidSpec", f"{message}ConfigMap.")


def _templates(spec: EnsembleStageSpec) -> Iterator[tuple[FieldPath, str]]:
    template = spec.template
    lists: dict[FieldPath, list[str]] = {
        ("template", "command"): template.command,
        **{("template", "setup", index): each for index, each in enumerate(template.setup)},
        **{("template", "finish", index): each for index, each in enumerate(template.finish)},
        ("template", "mpi", "args"): template.mpi.args if template.mpi else [],
        ("benchmark", "command"): (spec.benchmark and spec.benchmark.command) or [],
        ("outputs",): spec.outputs,
        ("keep",): spec.keep,
    }
    for path, texts in lists.items():
        yield from (((*path, index), text) for index, text in enumerate(texts))
    yield from ((("template", "env", name), value) for name, value in template.env.items())
    for index, given in enumerate(spec.inputs):
        yield ("inputs", index, "path"), given.path or ""
        yield ("inputs", index, "s3", "url"), given.s3.url if given.s3 else ""
        yield ("inputs", index, "to"), given.to or ""
