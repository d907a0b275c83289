"""Prints the table in Markdown, a row at a time."""

import argparse
import importlib
import logging
import pkgutil

from . import __doc__ as description
from . import __path__ as package_path
from .harness import HEADER


def designs_by_module():
    names = [module.name for module in pkgutil.iter_modules(package_path)]
    return {
        name: importlib.import_module(f".{name}", __package__).DESIGNS
        for name in names
        if name not in ("__main__", "harness")
    }


def main():
    modules = designs_by_module()
    designs = {name: design for of_module in modules.values() for name, design in of_module.items()}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join([*modules, *designs]))
    parser.add_argument("--studies", type=int, default=300, metavar="N", help="of each design (default: 300)")
    arguments = parser.parse_args()

    chosen = {}
    for name in arguments.names or modules:
        if name not in modules and name not in designs:
            parser.error(f"{name} is neither a module nor a design. --help lists them.")
        chosen |= modules[name] if name in modules else {name: designs[name]}

    logging.getLogger("biomedpy").setLevel(logging.ERROR)
    print(HEADER, flush=True)
    for name, design in chosen.items():
        for row in design(arguments.studies):
            print(row.as_markdown(name), flush=True)


if __name__ == "__main__":
    main()
