"""Installs conda-forge packages with py-rattler, so that users need no conda: `conda.py PREFIX SPEC...`."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def create(prefix: str, specs: list[str]) -> None:
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False, execute_link_scripts=False)


if __name__ == "__main__":
    try:
        asyncio.run(create(sys.argv[1], sys.argv[2:]))
    except Exception as error:  # rattler's errors share no base class.
        sys.exit(str(error))
    # rattler's worker threads can crash an interpreter that is shutting down.
    os._exit(0)
