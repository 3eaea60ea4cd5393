"""`fewshot embed`: the features of images or sentences."""

from collections.abc import Sequence

import numpy as np

from fewshot.config.catalog import Catalog
from fewshot.errors import UsageError
from fewshot.inference.fitting import Fitting
from fewshot.inference.options import OF_A_SUPPORT_SET
from fewshot.inference.request import Request, working
from fewshot.modalities.reader import INPUT
from fewshot.runs.csv_files import write_csv
from fewshot.runs.overwriting import publishing
from fewshot.terminal import say


def embed(words: Sequence[str], catalog: Catalog) -> None:
    request = Request("embed", words, ("query",), unused=OF_A_SUPPORT_SET)
    query, out = request.path("query"), request.output("out", "features.npz")
    if not query or (suffix := out.suffix.lower()) not in (".npz", ".npy", ".csv", ".xlsx"):
        raise UsageError("embed needs query=PATH, and an out= that ends in .npz, .npy, .csv or .xlsx.")
    request.make_room(out)
    with working():
        given = (fitting := Fitting(request.overrides, catalog)).opened(query)
        encoder = fitting.only_encoder(given, fitting.options.query_columns)
        queries = encoder.reader.queries(given, fitting.options.query_columns)
        features, origins = encoder.features(queries).flatten(1).cpu().numpy(), [each.origin for each in queries]
    if suffix in (".csv", ".xlsx"):
        rows = ([origin, *map(float, map(str, row))] for origin, row in zip(origins, features, strict=True))
        write_csv(out, [INPUT, *(f"feature_{number}" for number in range(features.shape[1]))], rows, request.overwrite)
    else:
        with publishing(out, request.overwrite) as partial, partial.open("wb") as file:
            np.save(file, features) if suffix == ".npy" else np.savez(file, inputs=origins, features=features)
    say(f"Wrote {out}: {features.shape[1]} features for each of {len(features)} inputs")
