"""`smarthome-run`."""

import sys
from collections.abc import Sequence

from smarthome.config.options import GROUPS, describe, option_files
from smarthome.errors import SmarthomeError

USAGE = """\
smarthome-run [FLAG ...] [GROUP=OPTION ...] [KEY=VALUE ...]

Trains and evaluates controllers of home energy use, and writes metrics and plots to outputs/.

Examples:
  smarthome-run agent=madrl env=heater_ev
  smarthome-run agent=independent_dqn seeds=8 train.episodes=300
  smarthome-run agent=mpc env=nrel_home env.case=11
  smarthome-run weights=time_of_use prices=file prices.path=prices.csv \\
      weather=file weather.path=city.epw
  smarthome-run task=evaluate source=outputs/RUN weights=random
  smarthome-run task=compare env=family_home
  smarthome-run -m agent=madrl,independent_dqn seed=0,1,2
  smarthome-run experiment=thesis_ch4
"""

KEYS = """\
Keys (--cfg job prints all of them for the options that you chose):
  seed, seeds                        the first seed, and how many train side by side
  train.episodes, eval.episodes      for each seed
  train.first_day, train.last_day    ISO dates, inclusive; the same under eval
  env.timezone                       the home's clock, such as Europe/Berlin
  source=DIR                         the run that a task reads
  resume=DIR, rerun=DIR|FILE         continue a stopped run, or repeat one in a new folder
  hydra.run.dir=DIR                  where the results go
  device=cuda, threads=N, plots=false

Flags, as in any Hydra app:
  -m                                 sweep; with hydra/sweeper=optuna, search
  --cfg job [--resolve] [-p KEY]     print the config, or a part of it
  --config-dir DIR                   add your own options
  --config-path DIR --config-name N  start from your own primary config
  --info, --version, --hydra-help    the last shows how to install shell completion"""


def help_text() -> str:
    lines = [USAGE]
    for group in GROUPS:
        lines.append(f"{group}=")
        lines += [f"  {name:<19}{describe(file)}" for name, file in option_files(group).items()]
    return "\n".join([*lines, "", KEYS])


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if {"-h", "--help"} & set(arguments):
        print(help_text())
        return 0
    try:
        _run(arguments)
    except (SmarthomeError, OSError, MemoryError) as error:
        print(f"error: {' '.join(str(error).split()) or 'out of memory'}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except SystemExit as leaving:  # --version, and Hydra's own answers
        return leaving.code if isinstance(leaving.code, int) else 1
    return 0


def _run(arguments: Sequence[str]) -> None:
    # Imported here, so that --help does not wait for them.
    from smarthome.config.options import searching
    from smarthome.runner import showing
    from smarthome.runner.command import parse_command
    from smarthome.runner.launch import launch

    command = parse_command(arguments)
    if command.for_hydra or command.cfg:
        with searching(command.search_path):
            (showing.ask_hydra if command.for_hydra else showing.show_config)(command)
    else:
        launch(command, verbose=True)
