"""Nodes of a mixed cluster must agree bit for bit."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from support import oracles

from biomedpy.kernels.compiling import REGISTER_LANES


def fingerprint():
    hashed = hashlib.sha256()
    for algorithm, objectives in {"ffsa": ["rms", "cross_entropy", "auc", "pauc"], "ffbp": ["rms", "auc"]}.items():
        for objective in objectives:
            for counts, activation in (((150, 77), "tanh"), ((700, 400), "sigmoid"), ((40, 50, 9), "relu")):
                settings = {"objective": objective, "activation": activation, "hidden": "18x11x7x4"}
                fit = oracles.fit(algorithm, oracles.draw_sample(counts), epochs=5, **settings)
                hashed.update(fit.predictor.weights.tobytes() + repr(fit.train_error).encode())
    return hashed.hexdigest()


def test_code_for_the_other_vector_width_gives_the_same_bits():
    if REGISTER_LANES == 16:  # an AVX-512 processor also runs real AVX2 code
        other = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
    else:  # AVX-512's vectors and register blocking, which LLVM then splits to fit this processor
        other = {"BIOMEDPY_REGISTER_LANES": "16"}
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    environment = os.environ | other | {"PYTHONPATH": path}
    child = subprocess.run([sys.executable, __file__], env=environment, capture_output=True, text=True, check=True)
    lanes, found = child.stdout.split()
    assert int(lanes) != REGISTER_LANES
    assert found == fingerprint()


if __name__ == "__main__":
    print(REGISTER_LANES, fingerprint())
