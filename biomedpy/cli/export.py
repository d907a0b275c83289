"""biomedpy export"""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from biomedpy.cli.console import say
from biomedpy.cli.model_options import Force, ModelFile
from biomedpy.errors import InputError

_PRODUCER = b"\x12\x08biomedpy"  # an ONNX file's second field, with its tag and length


def command(
    model: ModelFile,
    onnx: Annotated[Path, typer.Option("--onnx", metavar="FILE", help="The ONNX file to write.")],
    force: Force = False,
) -> None:
    """Write a saved model as ONNX, with its preparation, calibration and threshold."""
    if find_spec("onnx") is None:
        raise InputError('Exporting needs the onnx package. Install it with: pip install "biomedpy[onnx]"')
    from biomedpy.model.file import read_model
    from biomedpy.model.onnx_export import to_onnx
    from biomedpy.outputs import check_output, writing

    classifier = read_model(model)
    check_output(onnx, [model], lambda start: start.startswith(_PRODUCER, 2), force)
    exported = to_onnx(classifier)
    with writing(onnx) as partial:
        partial.write_bytes(exported.SerializeToString())
    say(f"Wrote {onnx}. Its inputs, with their columns in order:")
    columns = {entry.key: entry.value for entry in exported.metadata_props}
    for given in exported.graph.input:
        kind = "float64, NaN for a gap" if given.name == "numbers" else 'text, "" for a gap'
        say(f"  {given.name} ({kind}): {columns[given.name]}")
