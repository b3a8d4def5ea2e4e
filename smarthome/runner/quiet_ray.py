"""Starts or joins Ray without the calls to the outside that it makes by default."""

import secrets
import site
from pathlib import Path
from typing import Any

from hydra.core.utils import env_override

from smarthome.errors import SmarthomeError


def quiet_environment(scratch: Path) -> dict[str, str]:
    """For the processes of a Ray head.

    Even with usage reports and the dashboard off, a head asks the metadata addresses of three
    clouds where it runs, unless its home folder has a cluster config.
    """
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "RAY_USAGE_STATS_ENABLED": "0",
        "HOME": str(scratch),
        "PYTHONUSERBASE": site.getuserbase(),
    }


def start_ray(options: Any, scratch: Path) -> None:
    """`options` are those of `ray.init`. Hydra's launcher then finds Ray running."""
    environment = {"RAY_USAGE_STATS_ENABLED": "0"}
    if options.get("address") == "local":
        # Despite its name, this is what keeps Ray on the loopback address on any system.
        environment = quiet_environment(scratch) | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        # Ray would put its token in that home folder: among the results, and lost to the workers.
        environment["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        options = {"runtime_env": {"env_vars": {"HOME": str(Path.home())}}} | options
    with env_override(environment):
        import ray

        try:
            if not ray.is_initialized():
                ray.init(**options)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise SmarthomeError(f"cannot reach Ray at {options.get('address')}: {error}") from None
