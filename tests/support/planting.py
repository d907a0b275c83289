"""Tables with words and numbers that only one patient has, and a search of every byte of a file for them."""

import base64
import html
import io
import re
import string
import zipfile
import zlib
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

_NUMBER = re.compile(rb"(?<![\w.])\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_EMBEDDED = re.compile(rb"base64,([A-Za-z0-9+/=]+)")
_PDF_STREAM = re.compile(rb"stream\r?\n(.*?)endstream", re.DOTALL)


class Shape(NamedTuple):
    patients: int
    visits: int
    classes: int
    sites: int


class Planted(NamedTuple):
    frame: pd.DataFrame
    words: set[str]
    numbers: np.ndarray  # sorted


def plant(shape, random):
    """A cohort whose label `ill` depends on `crp`. `risk` is a model's, and `stage` and `ward` are ordinary."""
    count = shape.patients

    def words(number):
        return ["".join(random.choice(list(string.ascii_lowercase), 10)) for _ in range(number)]

    signal = random.normal(size=count)
    latent = 1.5 * signal + random.logistic(size=count)
    names, mailboxes, remarks, rare = words(count), words(count), words(count), words(6)
    first_chart = random.integers(30_000_000, 90_000_000)
    births = pd.Timestamp("1931-01-01") + pd.to_timedelta(random.choice(20_000, count, replace=False), "D")
    patients = pd.DataFrame(
        {
            "patient": [f"P-{name}" for name in names],
            "surname": [name.title() for name in names],
            "email": [f"{mailbox}@mail.example" for mailbox in mailboxes],
            "chart": first_chart + random.permutation(count),
            "nhs_number": random.choice(9 * 10**9, count, replace=False) + 10**9,
            "born": births.strftime("%Y-%m-%d"),
            "remark": [f"seen with {remark} at home" for remark in remarks],
            "crp": np.exp(4 + 0.6 * signal).round(6),
            "ferritin": random.lognormal(5.5, 0.8, count).round(6),
            "stage": random.choice(["early", "middle", "late"], count).astype(object),
            "ward": random.choice(["medical", "surgical"], count).astype(object),
            "hospital": random.choice([f"hospital {number}" for number in range(shape.sites)], count),
            "risk": (1 / (1 + np.exp(-1.5 * signal))).round(2).clip(0.01, 0.99),
            "ill": pd.qcut(latent, shape.classes, labels=False),
        }
    )
    numbers = patients[["chart", "nhs_number", "crp", "ferritin"]].to_numpy(float).ravel()
    odd = random.choice(count, 30, replace=False)
    patients.loc[odd[:4], "stage"] = [rare[0], rare[0], rare[1], rare[2]]  # a pool that is still under five
    patients.loc[odd[4:11], "ward"] = [rare[3]] * 4 + [rare[4]] * 3  # and one that is not
    patients.loc[odd[11:13], "hospital"] = "hospital for two"
    patients.loc[odd[13:29], "ferritin"] = np.nan
    patients["ferritin"] = patients["ferritin"].astype(object)
    patients.loc[odd[29], "ferritin"] = f"ask {rare[5]}"

    frame = patients.loc[patients.index.repeat(shape.visits)].reset_index(drop=True)
    frame["pulse"] = random.normal(75, 10, len(frame)).round()
    return Planted(frame, {*names, *mailboxes, *remarks, *rare, *patients["born"]}, np.sort(numbers))


def unpacked(content):
    """The bytes, and all that is packed or embedded in them."""
    yield content
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from unpacked(archive.read(name))
    for embedded in _EMBEDDED.findall(content):
        yield from unpacked(base64.b64decode(embedded))
    if content.startswith(b"%PDF"):
        for stream in _PDF_STREAM.findall(content):
            with suppress(zlib.error):
                yield zlib.decompress(stream)


def found_in(content, planted):
    """The planted words and numbers that some bytes hold, as text or as binary numbers."""
    found = set()
    for part in unpacked(content):
        text = html.unescape(part.decode("latin-1")).lower()
        tokens = set(re.findall(r"[a-z]{10}|\d{4}-\d\d-\d\d", text))
        found |= planted.words & tokens
        written = [float(number) for number in _NUMBER.findall(re.sub(rb"(?<=\d),(?=\d{3}\b)", b"", part))]
        found |= _among(np.array(written), planted.numbers)
        for offset in range(8):
            found |= _among(_floats(part, offset, "<f8"), planted.numbers)
        singles = set()
        for offset in range(4):
            singles |= _among(_floats(part, offset, "<f4"), planted.numbers.astype(np.float32))
        if len(singles) > 2:  # among a million floats, one or two of 32 bits may agree by chance
            found |= singles
    return found


def _floats(content, offset, dtype):
    size = np.dtype(dtype).itemsize
    return np.frombuffer(content[offset:], dtype, max(len(content) - offset, 0) // size)


def _among(values, planted):
    with np.errstate(invalid="ignore"):
        return set(values[np.isin(values, planted)].tolist())
