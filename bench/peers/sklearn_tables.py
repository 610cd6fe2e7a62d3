"""Compares `berth train mlp` with scikit-learn's MLP on tables, by the same held-out fifths.

    sklearn_tables.py BERTH TABLE.csv:TARGET...

It prints each one's mean accuracy, or for a target of numbers its mean absolute error.
"""

import csv
import io
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

MOST_CLASSES = 20
LARGE_ROWS = 10_000  # One fifth of so many is enough.


def by_berth(berth: str, train: pd.DataFrame, test: pd.DataFrame, target: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(Path(folder, "train.csv"), index=False)
        test.drop(columns=target).to_csv(Path(folder, "test.csv"), index=False)
        for command in (
            ["train", "mlp", "--data", "train.csv", "--target", target, "--out", "m.keras"],
            ["predict", "m.keras", "--x", "test.csv"],
        ):
            output = subprocess.check_output([berth, *command, "--quiet"], cwd=folder, text=True)
    return [row[target] for row in csv.DictReader(io.StringIO(output))]


def by_sklearn(train: pd.DataFrame, test: pd.DataFrame, target: str, classifies: bool) -> list[str]:
    """It is spared the texts that nearly all differ, as Berth is."""
    inputs = train.drop(columns=target)
    numbers = [*inputs.select_dtypes("number")]
    texts = [c for c in inputs if c not in numbers and 2 * inputs[c].nunique() <= inputs[c].count()]
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), texts),
    )
    network = (
        MLPClassifier(random_state=0)
        if classifies
        else TransformedTargetRegressor(MLPRegressor(random_state=0), transformer=StandardScaler())
    )
    model = make_pipeline(columns, network).fit(inputs, train[target])
    return [str(value) for value in model.predict(test.drop(columns=target))]


def compare(berth: str, path: str, target: str) -> None:
    table = pd.read_csv(path).dropna(subset=target)
    classifies = table[target].nunique() <= MOST_CLASSES
    scores = []
    for rows in KFold(5, shuffle=True, random_state=0).split(table):
        train, test = (table.iloc[part] for part in rows)
        guesses = np.array(
            [by_berth(berth, train, test, target), by_sklearn(train, test, target, classifies)]
        )
        truth = test[target].to_numpy()
        each = guesses == truth.astype(str) if classifies else abs(guesses.astype(float) - truth)
        scores.append(each.mean(axis=1))
        if len(table) > LARGE_ROWS:
            break
    own, peer = np.mean(scores, axis=0)
    name = "accuracy" if classifies else "error"
    print(f"{Path(path).stem}, {target}: {name} {own:.4g} by Berth, {peer:.4g} by scikit-learn")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    for argument in sys.argv[2:]:
        compare(str(Path(sys.argv[1]).resolve()), *argument.rsplit(":", 1))
