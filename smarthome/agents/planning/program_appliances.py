"""Finds an appliance's equations: its own `formulate`, or a function registered for its class."""

from functools import singledispatch

from smarthome.agents.planning.program.builder import Program
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import Appliance, Use

PHYSICS = {"step", "step_kw", "held_kwh"}


@singledispatch
def formulate(appliance: Appliance, name: str, program: Program) -> Use | None:
    """Add an appliance's constraints and discomfort. `@formulate.register` adds a kind's."""
    return appliance.formulate(name, program)


def formulated(name: str, program: Program) -> Use:
    """Refuses a subclass with physics of its own, which its parent's equations would misstate."""
    appliance, use = program.outlook.home.appliances[name], None
    for kind in type(appliance).__mro__:
        if kind in formulate.registry:
            use = formulate(appliance, name, program)
        elif "formulate" in vars(kind):
            use = appliance.formulate(name, program)
        elif not PHYSICS & vars(kind).keys():
            continue
        break
    if use is None:
        raise SmarthomeError(
            f"env.appliances.{name}: the kind {type(appliance).__name__} cannot be planned as a "
            f"program; give it a formulate method, or use {__name__}.formulate.register"
        )
    return use
