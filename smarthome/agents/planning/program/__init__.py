"""A home as a linear or mixed-integer program. An appliance's equations use these two names."""

from smarthome.agents.planning.program.builder import Program
from smarthome.homes.appliances.base import Use

__all__ = ["Program", "Use"]
