"""The studies, each set up as its source describes. docs/studies.md gives the choices that were left open."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from importlib import resources

import numpy as np

from plmodels import formats
from plmodels.errors import InputError, choose, suggestion
from plmodels.problem import Problem
from plmodels.selection.splits import generator
from plmodels.studies import designs, published
from plmodels.studies.designs import Data
from plmodels.studies.study import Arm, Draw, Study

GRID = tuple(np.geomspace(1.0, 1e-4, 40).tolist())
# The effort is far more than the simulated designs need: every fit there is proved.
_AS_PUBLISHED = {"lambdas": GRID, "standardize": False, "effort": 400.0}
_IONOSPHERE_EFFORT = 20.0
_LIU_WU_ARMS = (
    Arm("L0", "l0", 0.0),
    *(Arm(f"L0+L1, γ = {gamma}", "l0l1", gamma) for gamma in (0.01, 0.1, 0.3, 0.5, 0.8)),
    Arm("L1", "l1", 1.0),
    Arm("L2", "l2"),
)
_CUBIC_FEATURES = tuple(f"x{j}{power}" for power in ("", "^2", "^3") for j in range(1, 5))


def _numbered(p: int) -> tuple[str, ...]:
    return tuple(f"x{j}" for j in range(1, p + 1))


def _fresh(design: Callable[..., Data], test_rows: int, seed: int, number: int) -> Iterator[Draw]:
    rng = generator(seed, number)
    yield Draw(design(200, rng), design(200, rng), design(test_rows, rng))


def _liu_wu(name: str) -> Study:
    table, loss, design, features, relevant, figures = {
        "separable": (1, "hinge", designs.separable, _numbered(10), (0, 1), published.SEPARABLE),
        "overlapping": (2, "hinge", designs.overlapping, _numbered(10), (0, 1), published.OVERLAPPING),
        "cubic": (3, "hinge", designs.cubic, _CUBIC_FEATURES, (0, 1, 8), published.CUBIC),
        "lad": (4, "absolute", designs.linear, _numbered(8), (0, 1, 4), published.LAD),
        "least-squares": (5, "squared", designs.linear, _numbered(8), (0, 1, 4), published.LEAST_SQUARES),
    }[name]
    title, draw = f"Liu and Wu's Table {table}", partial(_fresh, design, 20_000)
    return Study(name, title, loss, _LIU_WU_ARMS, draw, features, 100, figures, _AS_PUBLISHED, relevant)


def _thirds(data: Data, seed: int, number: int) -> Iterator[Draw]:
    X, y = data
    train, tuning_set, test = (
        (X[rows], y[rows]) for rows in np.array_split(generator(seed, number).permutation(len(y)), 3)
    )
    yield Draw(train, tuning_set, test)


def _ionosphere(name: str) -> Study:
    with resources.as_file(resources.files("plmodels.data") / "ionosphere.csv") as path:
        problem = formats.load(path, ignore=("V2",)).problem  # V2 is constant
    return Study(
        name,
        "Liu and Wu's ionosphere study",
        "hinge",
        tuple(arm for arm in _LIU_WU_ARMS if arm.label in published.IONOSPHERE),
        partial(_thirds, (problem.X, problem.y)),
        tuple(problem.feature_names),
        25,
        published.IONOSPHERE,
        _AS_PUBLISHED | {"effort": _IONOSPHERE_EFFORT},
    )


def _with_both_classes(n: int, rng: np.random.Generator) -> Data:
    while len(set((data := designs.weston(n, rng))[1])) < 2:
        pass
    return data


def _weston_draws(seed: int, number: int) -> Iterator[Draw]:
    rng = generator(seed, number)
    test = designs.weston(5000, rng)
    for n in published.WESTON_SIZES:
        yield Draw(_with_both_classes(n, rng), designs.weston(500, rng), test, n)


def _slides_arms(n: int | None = None) -> list[Arm]:
    size = "" if n is None else f", n = {n}"
    return [
        Arm(f"DWD{size}", "l2", loss="dwd", n=n),
        Arm(f"SVM{size}", "l2", n=n),
        Arm(f"L1 SVM{size}", "l1", n=n),
        Arm(f"SCAD SVM{size}", "scad", n=n, tuning={"method": "lqa"}),
        Arm(f"SCAD SVM (local){size}", "scad", n=n, tuning={"method": "local"}),
    ]


def _weston(name: str) -> Study:
    arms = tuple(arm for n in published.WESTON_SIZES for arm in _slides_arms(n))
    tuning = {"lambdas": 20, "standardize": True}
    title = "Zhang's Simulation 1"
    return Study(
        name, title, "hinge", arms, _weston_draws, _numbered(200), 30, published.WESTON, tuning, (0, 1)
    )


def _four_class(name: str) -> Study:
    arms = (Arm("L2", "l2"), Arm("L1", "l1"), Arm("Sup-norm", "supnorm"))
    title, draw = "Zhang's four-class example", partial(_fresh, designs.four_class, 40_000)
    return Study(
        name, title, "hinge", arms, draw, _numbered(20), 100, published.FOUR_CLASS, _AS_PUBLISHED, (0, 1)
    )


def _all_but_one(data: Data, seed: int, number: int) -> Iterator[Draw]:
    X, y = data
    left_out = np.arange(len(y)) == generator(seed).permutation(len(y))[number]
    yield Draw((X[~left_out], y[~left_out]), None, (X[left_out], y[left_out]))


def _genes(name: str, data: Problem, positive: object) -> Study:
    sample = data.replace(loss="hinge").sample
    labels, known = data.y[sample.rows].astype(str), [str(label) for label in sample.classes]  # type: ignore[union-attr]
    positive = known[-1] if positive is None else str(positive)
    if positive not in known:
        raise InputError(
            f"There is no class {positive!r}.{suggestion(positive, known)} The classes: {', '.join(known)}."
        )
    y = np.where(labels == positive, 1, -1)
    if min((y > 0).sum(), (y < 0).sum()) < 5:
        raise InputError(f"The genes study needs at least 5 rows of {positive!r} and 5 others.")
    ranked = [
        Arm(f"{title}, q = {q}", "l2", tuning={"screen": q, "criterion": title.lower()})
        for title in ("t-test", "Furey")
        for q in (50, 100)
    ]
    return Study(
        name,
        f"Zhang's gene study, {positive} against the rest",
        "hinge",
        (*ranked, *_slides_arms()),
        partial(_all_but_one, (sample.X, y)),
        tuple(data.feature_names),
        len(y),
        published.GENES,
        {"lambdas": 12, "standardize": True},
        leave_one_out=True,
        data_digest=hashlib.sha256(sample.X.tobytes() + y.tobytes()).hexdigest(),
    )


_SELF_CONTAINED: dict[str, Callable[[str], Study]] = {
    **dict.fromkeys(("separable", "overlapping", "cubic", "lad", "least-squares"), _liu_wu),
    "ionosphere": _ionosphere,
    "weston": _weston,
    "four-class": _four_class,
}
NAMES = (*_SELF_CONTAINED, "genes")


def find_study(name: str, data: Problem | None = None, positive: object = None) -> Study:
    name = choose("study", name, NAMES)
    if name == "genes":
        if data is None:
            raise InputError("The genes study runs on a table of your own. Give it with --data.")
        return _genes(name, data, positive)
    if data is not None or positive is not None:
        raise InputError(f"The {name} study has its own data. Only genes takes a table and a positive class.")
    return _SELF_CONTAINED[name](name)
