"""Which outside packages a config draws on."""

from importlib.metadata import entry_points, packages_distributions

from smarthome.config.registries import APPLIANCES, PLUGIN_GROUP, TASKS
from smarthome.config.schema import NAMED_GROUPS, Config
from smarthome.storage.stamp import installed_version


def plugin_versions(config: Config) -> dict[str, str | None]:
    """By package. Code that is not installed goes by its module's name, with no version."""
    chosen = [(registry, config.name(group)) for group, registry in NAMED_GROUPS.items()]
    appliances = filter(None, config.plain["env"].get("appliances", {}).values())
    chosen += [(TASKS, config.name("task")), *((APPLIANCES, it.get("kind")) for it in appliances)]
    modules = {
        part.__module__.partition(".")[0]
        for registry, name in chosen
        for part in registry.registered.get(name, ())
        if hasattr(part, "__module__")
    }
    packages = [*map(_package_of, sorted(modules - {"smarthome"})), *config.agent.libraries]
    return {package: installed_version(package) for package in packages}


def _package_of(module: str) -> str:
    for plugin in entry_points(group=PLUGIN_GROUP):
        if plugin.dist and plugin.module.partition(".")[0] == module:
            return plugin.dist.name
    return packages_distributions().get(module, [module])[0]
