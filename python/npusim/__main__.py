"""The `npusim` command, and `python -m npusim [--chip CHIP] SCRIPT.py [ARGUMENT...]`."""

import runpy
import sys
from contextlib import redirect_stdout
from pathlib import Path

from npusim import _core


def main() -> int:
    arguments = sys.argv[1:]
    chip = None
    if len(arguments) > 2 and arguments[0] == "--chip":
        chip, script = arguments[1], arguments[2:]
    else:
        script = arguments
    if script and script[0].endswith(".py"):
        return _run_script(script, chip)
    # What a kernel file prints while it is traced must not mix with the command's own output.
    with redirect_stdout(sys.stderr):
        return _core.run_command_line(arguments)


def _run_script(arguments: list[str], chip: str | None) -> int:
    from npusim.tik import platform  # noqa: PLC0415
    from npusim.vendor.imports import vendor_modules  # noqa: PLC0415

    script = Path(arguments[0])
    try:
        if not script.is_file():
            raise _core.InputError(f"{script}: no such file")
        model = _core.Chip(chip or _core.DEFAULT_CHIP)
    except _core.InputError as error:
        print(f"npusim: {error}", file=sys.stderr)
        return 2
    sys.argv = arguments
    with platform.tracing_for(model, is_fixed=chip is not None), vendor_modules(script):
        runpy.run_path(str(script), run_name="__main__")
    return 0


if __name__ == "__main__":
    sys.exit(main())
