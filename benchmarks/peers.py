"""Peers whose requirements clash with ours get an environment of their own."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def peer_command(name: str, *requirements: str) -> list[str | Path]:
    """What runs `NAME_peer.py` in `.venv-NAME`, which is made if it is missing."""
    environment = HERE.parent / f".venv-{name}"
    python = environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
    # -I keeps this folder, whose NAME.py would hide the real one, off the import path.
    return [python, "-I", HERE / f"{name}_peer.py"]
