"""Users' tables of bodies: their columns, their units and their distance from the origin."""

import numpy as np
import pandas as pd
import pytest
from support import assert_right, implementations

from crosskernel.kit import InputError
from crosskernel.model.catalogue import find_workload
from crosskernel.system.modules import import_file

NBODY = find_workload("nbody")
(TUNED,) = (one for one in implementations("nbody") if one.name == "numpy_tuned")
BODIES = np.random.default_rng(0).uniform([-1, -1, -1, 0.1], 1, (60, 4))


def in_float64(bodies, softening=0.01):
    gaps = bodies[None, :, :3] - bodies[:, None, :3]
    weights = bodies[:, 3] / ((gaps**2).sum(axis=2) + softening**2) ** 1.5
    return (gaps * weights[..., None]).sum(axis=1)


def assert_near(got, expected):
    errors, sizes = (np.linalg.norm(one, axis=1) for one in (got - expected, expected))
    assert (errors <= 5e-5 * sizes).all()


@pytest.fixture
def read(tmp_path):
    def read(values, header="x,y,z,mass", **settings):
        np.savetxt(tmp_path / "bodies.csv", values, "%.17g", ",", header=header, comments="")
        return NBODY.read([tmp_path / "bodies.csv"], settings)

    return read


@pytest.fixture
def solved(compute, tmp_path):
    def solved(problem):
        NBODY.write(problem, compute(NBODY, TUNED, problem), tmp_path / "out.npy")
        return np.load(tmp_path / "out.npy")

    return solved


@pytest.mark.parametrize(
    ("header", "order", "settings"),
    [
        ("", [0, 1, 2, 3], {}),
        ("V1,V2,V3,V4", [0, 1, 2, 3], {}),
        ("x1,x2,x3,weight", [0, 1, 2, 3], {}),
        ("Mass (kg),X [m],Y [m],Z [m]", [3, 0, 1, 2], {}),
        ("m,pos_x,pos_y,pos_z,vx,vy,vz", [3, 0, 1, 2, 2, 0, 1], {}),
        ("t,mass,x,y,z", [1, 3, 0, 1, 2], {"columns": "2-"}),
        ("weight,x,y,z", [3, 0, 1, 2], {"columns": "x,y,z,weight"}),
    ],
)
def test_columns_are_found(read, solved, header, order, settings):
    assert_near(solved(read(BODIES[:, order], header, **settings)), in_float64(BODIES))


@pytest.mark.parametrize(
    ("header", "order", "settings", "cause"),
    [
        ("x (km),y (km),z_m,mass", [0, 1, 2, 3], {}, "different units"),
        ("x,y,z", [0, 1, 2], {}, "3 numeric columns"),
        ("", [0, 1, 2, 3, 0], {}, "5 numeric columns"),
        ("weight,x,y,z", [3, 0, 1, 2], {}, "in that order"),
        *(
            (header, [0, 1, 2, 3], {}, "in that order")
            for header in ("x,y,vx,vy", "x,y,z,radius", "x,y,v1,v2", "time,x1,x2,x3", "x1,y1,x2,y2")
        ),
        ("", [3, 0, 1, 2], {}, "may not be the mass"),
        ("", [0, 1, 2, 3], {"softening": 0}, "softening"),
        ("", [0, 1, 2, 3], {"softening": 1e-20}, "cannot hold together"),
    ],
)
def test_doubtful_tables_are_refused(read, header, order, settings, cause):
    with pytest.raises(InputError, match=cause):
        read(BODIES[:, order], header, **settings)


def test_the_kernel_itself_gets_a_far_cloud_right(compute, read):
    bodies = BODIES + np.array([1.7e9, -6.4e6, 0, 0])
    assert_near(compute(NBODY, TUNED, read(bodies))["accelerations"], in_float64(bodies))


def two_clouds(distance):
    return np.vstack([BODIES, BODIES[:40] + np.array([distance, 0, 0, 0])])


HARD = {
    **{f"clouds {distance:g} apart": two_clouds(distance) for distance in (1e2, 1e4, 1e9)},
    "a close pair": np.vstack([BODIES, BODIES[0] + [1e-6, 0, 0, 1e6]]),
    "a probe too light for float32": np.array([[0, 0, 0, 2e30], [2e13, 0, 0, 800]]),
    "negative masses": BODIES - [0, 0, 0, 0.5],
}


@pytest.mark.parametrize("name", HARD)
def test_rounding_does_not_reach_the_answer(compute, read, solved, name):
    problem = read(HARD[name])
    assert_near(solved(problem), in_float64(HARD[name]))
    second = NBODY.perturb(problem, np.random.default_rng(0))
    assert_right(NBODY, second, compute(NBODY, TUNED, second))


def test_too_many_to_sum_again_are_refused(read, solved, monkeypatch):
    monkeypatch.setattr(import_file(NBODY.folder / "rounding.py"), "_MOST_PAIRS", 1)
    solved(read(BODIES))
    with pytest.raises(InputError, match="float32 cannot tell 40 of the bodies"):
        solved(read(two_clouds(1e9)))


def test_results_line_up_with_the_input(compute, tmp_path):
    (tmp_path / "in.csv").write_text("name,m,x,y,z\nA,250,1,1,1\nB,,0,0,0\nC,125,2,3,-1\n")
    problem = NBODY.read([tmp_path / "in.csv"], {"softening": 4, "missing": "drop"})
    outputs = compute(NBODY, TUNED, problem)
    assert NBODY.answer(problem, outputs) == {"bodies": 2, "norm": pytest.approx(45**0.5)}
    NBODY.write(problem, outputs, tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    assert [*written.columns] == ["name", "m", "x", "y", "z", "ax", "ay", "az"]
    np.testing.assert_allclose(written.iloc[:, 5:], [[1, 2, -2], [np.nan] * 3, [-2, -4, 4]], 1e-6)
    with pytest.raises(InputError, match=r"write \.csv or \.npy"):
        NBODY.write(problem, outputs, tmp_path / "out.png")


def test_accelerations_beyond_float64_are_refused(read):
    with pytest.raises(InputError, match="overflow float64"):
        read([[0, 0, 0, 1e305], [0.001, 0, 0, 1e305]], softening=1e-4)
