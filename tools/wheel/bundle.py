"""bundle.py ENVIRONMENT WHEEL FOLDER: adds clang, its headers and every library to a wheel."""

import json
import platform
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile

HERE = Path(__file__).parent
# Every manylinux system has these.
SYSTEM_LIBRARIES = {"libgcc_s.so.1", "libz.so.1"}
# LLVM needs a newer C++ library than many systems have, and NumPy loads the system's into the same
# process. So ours gets a file name and symbol versions of its own, each as long as the old one.
PRIVATE_NAMES = {
    b"libstdc++.so": b"libnpuc++.so",
    b"GLIBCXX_": b"NPU.CXX_",
    b"CXXABI_": b"NPUABI_",
}
STB_WEAK, STB_GNU_UNIQUE = 2, 10


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def private_name(name: bytes) -> bytes:
    for old, new in PRIVATE_NAMES.items():
        if name.startswith(old):
            return new + name[len(old) :]
    return name


def version_hash(name: bytes) -> bytes:
    """The ELF hash, as a version record holds it."""
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return struct.pack("<I", value)


def use_private_cxx_library(path: Path) -> None:
    with path.open("r+b") as file:
        elf = ELFFile(file)
        sections = {section.name: section for section in elf.iter_sections()}

        def write(name: str, data: bytes | bytearray) -> None:
            file.seek(sections[name]["sh_offset"])
            file.write(data)

        names = sections[".dynstr"].data().split(b"\0")
        write(".dynstr", b"\0".join(map(private_name, names)))
        for section in {".gnu.version_r", ".gnu.version_d"} & sections.keys():
            records = sections[section].data()
            for name in names:
                if private_name(name) != name:
                    records = records.replace(version_hash(name), version_hash(private_name(name)))
            write(section, records)

        # The loader would merge unique symbols, such as the numbers of a locale's facets, with the
        # other library's, whatever their versions.
        symbols = bytearray(sections[".dynsym"].data())
        for info in range(4, len(symbols), sections[".dynsym"]["sh_entsize"]):
            if symbols[info] >> 4 == STB_GNU_UNIQUE:
                symbols[info] = STB_WEAK << 4 | symbols[info] & 0xF
        write(".dynsym", symbols)


def libraries_of(programs: list[Path], conda: Path) -> set[Path]:
    paths = map(Path, re.findall(r"=> (.*) \(0x", run("ldd", *programs)))
    return {
        conda / "lib" / path.name
        for path in paths
        if path.is_relative_to(conda) and path.name not in SYSTEM_LIBRARIES
    }


def add_toolchain(conda: Path, toolchain: Path) -> set[Path]:
    """Returns a file of each package that it takes from."""
    target = run(conda / "bin/g++", "-dumpmachine").strip()
    [cxx_headers] = conda.glob(f"lib/gcc/{target}/*/include/c++")
    folders = {
        conda / "lib/clang/19/include": "lib/clang/19/include",
        conda / target / "sysroot/usr/include": "usr/include",
        cxx_headers: "usr/include/c++",
        cxx_headers / target: "usr/include/c++",
    }
    shutil.rmtree(toolchain)
    for source, folder in folders.items():
        ignore = shutil.ignore_patterns(target)
        shutil.copytree(source, toolchain / folder, ignore=ignore, dirs_exist_ok=True)
    (toolchain / "bin").mkdir()
    for file in (conda / "bin/clang-19", HERE / "clang++-19", HERE / "clang.cfg"):
        shutil.copy(file, toolchain / "bin")
    system = conda / target / "sysroot/usr/include"
    return {conda / "bin/clang-19", cxx_headers / "any", system / "elf.h", system / "linux/elf.h"}


def add_licences(conda: Path, files: set[Path], folder: Path) -> None:
    """Those of the packages that hold these files, and of the libraries that are only headers."""
    headers = [
        "boost/config.hpp",
        "eigen3/Eigen/Core",
        "hwy/base.h",
        "nlohmann/json.hpp",
        "toml++/toml.h",
    ]
    wanted = {str(file.relative_to(conda)) for file in files} | {f"include/{h}" for h in headers}
    for record in conda.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        if not wanted.isdisjoint(package["files"]):
            own = folder / package["name"]
            own.mkdir(parents=True)
            (own / "PACKAGE").write_text(f"{record.stem} of conda-forge: {package['license']}\n")
            texts = Path(package["extracted_package_dir"], "info/licenses")
            if texts.is_dir():
                shutil.copytree(texts, own, dirs_exist_ok=True)


def bundle(conda: Path, wheel: Path, destination: Path, scratch: Path) -> None:
    run(sys.executable, "-m", "wheel", "unpack", "--dest", scratch, wheel)
    [tree] = scratch.iterdir()
    package = tree / "npusim"
    programs = [package / "npusim-cc", *package.glob("*.so")]
    libraries = libraries_of([*programs, conda / "bin/clang-19"], conda)
    taken = add_toolchain(conda, package / "toolchain")
    add_licences(conda, taken | libraries, next(tree.glob("*.dist-info")) / "licenses")

    # auditwheel moves the libraries from here into the wheel.
    stage = scratch / "libraries"
    stage.mkdir()
    for library in libraries:
        copy = stage / private_name(library.name.encode()).decode()
        run(conda / "bin/strip", "--strip-unneeded", library, "-o", copy)
    for file in [*programs, package / "toolchain/bin/clang-19", *stage.iterdir()]:
        use_private_cxx_library(file)
        if file.parent != stage:
            run("patchelf", "--set-rpath", f"$ORIGIN:{stage}", file)

    run(sys.executable, "-m", "wheel", "pack", "--dest-dir", scratch, tree)
    tag = f"manylinux_2_28_{platform.machine()}"
    repair = ["repair", "--plat", tag, "--only-plat", "--wheel-dir", str(destination)]
    run(sys.executable, "-m", "auditwheel", *repair, scratch / wheel.name)


if __name__ == "__main__":
    conda, wheel, destination = (Path(argument).resolve() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        bundle(conda, wheel, destination, Path(scratch))
