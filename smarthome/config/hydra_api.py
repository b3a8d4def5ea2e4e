"""Hydra keeps its state in globals. This borrows them, for one thread at a time."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from smarthome.config.options import SearchPath, search_path
from smarthome.config.trees import escaped
from smarthome.errors import SmarthomeError

MODULE, JOB_NAME, VERSION_BASE = "smarthome.conf", "smarthome", "1.3"
# The two entries of the config store: the option that stands for `env=FILE`, and the group that
# holds what the home says about other groups.
HOME_FILE, HOME_SETTINGS = "_file", "home_settings"

_lock = threading.RLock()


class UserFolders(SearchPathPlugin):
    def manipulate_search_path(self, path: ConfigSearchPath) -> None:
        for folder in search_path().before:
            path.prepend("user", f"file://{folder}", SearchPathQuery(provider="main"))
        for folder in search_path().after:
            path.append("user", f"file://{folder}")


@contextmanager
def borrowed() -> Iterator[None]:
    """The caller may be a Hydra app itself. Hydra's errors become one line."""
    with _lock:
        Plugins.instance().register(UserFolders)
        callers = GlobalHydra.instance().hydra
        GlobalHydra.instance().clear()
        try:
            yield
        except SmarthomeError:
            raise
        except RecursionError:
            raise SmarthomeError("a config's defaults lead back to itself; rename it") from None
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
            cause = str(error) or str(error.__cause__)
            cause = cause.partition("Config search path")[0].partition("To append to")[0]
            raise SmarthomeError(f"cannot compose the config: {' '.join(cause.split())}") from None
        finally:
            GlobalHydra.instance().clear()
            if callers:
                GlobalHydra.instance().initialize(callers)


@contextmanager
def initialised() -> Iterator[ConfigLoader]:
    """Inside the block, `hydra.compose` works."""
    with borrowed():
        hydra.initialize_config_module(MODULE, JOB_NAME, VERSION_BASE)
        yield GlobalHydra.instance().config_loader()


def store_home(home_file: dict[str, Any], settings: dict[str, Any]) -> None:
    store = ConfigStore.instance()
    store.store(group="env", name=HOME_FILE, node=home_file)
    store.store(group=HOME_SETTINGS, name="chosen", node=settings, package="_global_")


def composed(
    name: str, choices: list[str], home_file: dict[str, Any], settings: dict[str, Any]
) -> dict[str, Any]:
    """The config for these choices of groups, with its `hydra` node, and nothing resolved."""
    path = search_path()
    files = [file for folder in (*path.before, *path.after) for file in folder.rglob("*.yaml")]
    contents = tuple(file.read_bytes() for file in sorted(files))  # they may have been edited
    home = json.dumps([home_file, settings], default=str)
    return dict(json.loads(_composed(name, tuple(choices), home, path, contents)))


@lru_cache(maxsize=256)  # the jobs of a sweep or study mostly differ in values alone
def _composed(name: str, choices: tuple[str, ...], home: str, *_: SearchPath | tuple) -> str:
    with initialised():
        store_home(*json.loads(home))
        config = hydra.compose(name, list(choices), return_hydra_config=True)
    return json.dumps(OmegaConf.to_container(config, enum_to_str=True), default=str)


def plugin_setting(
    folder: Path, plugins: dict[str, Any], **values: Any
) -> tuple[HydraContext, DictConfig]:
    """What a launcher or sweeper is set up with. `plugins` has the settings of each."""
    place = QuotedString(escaped(str(folder)), Quote.single).with_quotes()
    with initialised() as loader:
        config = hydra.compose("launch", [f"hydra.sweep.dir={place}"], return_hydra_config=True)
        config.merge_with(values)
        with open_dict(config.hydra):
            for kind, settings in plugins.items():
                del config.hydra[kind]
                config.hydra[kind] = settings
    no_callbacks: Any = Callback()
    return HydraContext(config_loader=loader, callbacks=no_callbacks), config
