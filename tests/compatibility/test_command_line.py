import click

from support.commands import every_command


def facts(name, command):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    needed = []
    for parameter in command.params:
        names = [f"#{arguments.index(parameter) + 1}"] if parameter in arguments else parameter.opts
        needed += names[:1] * parameter.required
        yield from (f"{name} {each}: {fact}" for each in names for fact in takes(parameter))
    yield f"{name}: needs {' '.join(needed) or 'nothing'}"


def takes(parameter):
    about = parameter.to_info_dict()
    kind = about["type"]
    if about.get("is_flag"):
        yield "a flag"
    elif "choices" in kind:
        yield from (f"takes {choice}" for choice in kind["choices"])
    elif "min" in kind:
        lowest = f"{'above' if kind['min_open'] else 'from'} {kind['min']}"
        yield f"{kind['name']} {lowest}" + f" to {kind['max']}" * (kind["max"] is not None)
    else:
        yield kind["name"]
    if parameter.multiple or parameter.nargs == -1:
        yield "several"
    if about["default"]:
        yield f"default {about['default']}"


def test_every_command_keeps_its_arguments_and_options(lost):
    found = [fact for name, command in every_command().items() for fact in facts(name, command)]
    assert lost("commands", found) == []


def test_only_an_addition_keeps_every_fact():
    def of(*parameters):
        return set(facts("c", click.Command("c", params=list(parameters))))

    old = click.Option(["--to"], type=click.Choice("ab"))
    assert of(old) <= of(click.Option(["--to", "-t"], type=click.Choice("abc")))
    assert of(old) <= of(old, click.Option(["--new"]), click.Argument(["x"], required=False))
    assert of(old) - of(click.Option(["--to"], type=click.Choice("a")))
    assert of(old) - of(click.Option(["--into"], type=click.Choice("ab")))
    assert of(old) - of(old, click.Argument(["x"]))
