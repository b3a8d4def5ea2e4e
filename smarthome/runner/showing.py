"""The flags that print something and run nothing."""

import logging
import sys
from typing import Any

import hydra
import yaml

from smarthome.config import hydra_api
from smarthome.config.compose import for_hydra, split
from smarthome.config.options import search_path
from smarthome.errors import SmarthomeError, suggest
from smarthome.runner.command import Command, config_for, folder_name, hydra_settings
from smarthome.runner.sweeper import first_job


def show_config(command: Command) -> None:
    """`--cfg`: the checked config, with every default filled in and so always resolved."""
    settings = hydra_settings(command.overrides, command.hydra_overrides)
    overrides = first_job(command.overrides) if command.multirun else command.overrides
    config = config_for(overrides, command.rerun or command.resume)
    for kind in ("run", "sweep"):
        settings[kind]["dir"] = folder_name(settings[kind]["dir"], settings, config, overrides)
    node: Any = {} if command.cfg == "job" else {"hydra": settings}
    node |= {} if command.cfg == "hydra" else config.plain
    for key in command.package.split(".") if command.package not in (None, "_global_") else ():
        if not isinstance(node, dict) or key not in node:
            choices = node if isinstance(node, dict) else ()
            raise SmarthomeError(
                f"--package {command.package}: no '{key}'. {suggest(key, choices)}"
            )
        node = node[key]
    if command.package and isinstance(node, dict):
        print(f"# @package {command.package}")
    print(yaml.safe_dump(node, sort_keys=False, allow_unicode=True).removesuffix("...\n"), end="")


def ask_hydra(command: Command) -> None:
    """`--info`, `--shell-completion` and `--hydra-help`."""
    choices, values = split(command.overrides)
    texts, home = for_hydra(choices)
    force = "" if "--shell-completion" in command.for_hydra else "++"
    texts += [force + str(o.input_line).lstrip("+") for o in values if not o.is_delete()]
    app = hydra.main(f"pkg://{hydra_api.MODULE}", search_path().config_name, hydra_api.VERSION_BASE)
    log = logging.getLogger()
    with hydra_api.borrowed():
        hydra_api.store_home(home, {})
        before = sys.argv, log.handlers[:], log.level
        sys.argv = [sys.argv[0], *command.for_hydra, *texts, *command.hydra_overrides]
        try:
            app(ask_hydra)()  # with these flags, Hydra never calls the function
        finally:
            sys.argv, log.handlers, level = before
            log.setLevel(level)
