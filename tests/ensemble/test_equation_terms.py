"""Equations with splines, logarithms and interactions: against R, and against their own printed form.

The values from R are for `clinic()`, with knots at 41, 51, 61 and 68 and with "never" as the reference.
"""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score
from support.clinics import TERMS, clinic, equation_of, risks_by_hand

from biomedpy import InputError, fit, load_model
from biomedpy.data.dataset import Dataset
from biomedpy.data.load import load_table
from biomedpy.data.options import TableOptions
from biomedpy.ensemble.equations import EQUATIONS
from biomedpy.ensemble.equations.formula import Formula
from biomedpy.ensemble.equations.imputed_folds import fold_member
from biomedpy.model.explanation import Equation
from biomedpy.model.model import Model
from biomedpy.report.model.equation import equation_parts, equation_summary, ratio_text
from biomedpy.stats import imputation
from biomedpy.stats.splines import spline_basis

NEVER = {"reference": {"smoking": "never"}}


def final_fit(frame, model, table_options=(), **options):
    """Without the folds that would judge it."""
    with_time = {"time": "years", "horizon": 4} if model == "cox" else {"ignore": "years"}
    table = load_table(frame, TableOptions.of("y", **with_time, **dict(table_options)))
    return EQUATIONS[model](Dataset("clinic", table), 0, Formula.of(model, **options))


def by_name(equation):
    return {" ".join(filter(None, [term.feature, term.level])): term for term in equation.terms}


def with_missing(frame):
    is_missing = np.random.default_rng(1).random((len(frame), 4)) < 0.06
    return frame.mask(np.pad(is_missing, [(0, 0), (0, frame.shape[1] - 4)]))


@pytest.fixture
def few_imputations(monkeypatch):
    for name, value in [("_IMPUTATIONS", 4), ("_ITERATIONS", 1), ("_COMPATIBLE_ITERATIONS", 1)]:
        monkeypatch.setattr(imputation, name, value)


@pytest.fixture(scope="module")
def logistic():
    return final_fit(clinic(), "logreg", **TERMS, **NEVER, per={"crp": 2}).equation


@pytest.fixture(scope="module")
def cox():
    return final_fit(clinic(), "cox", spline="age", log="crp", interaction="sex:smoking", **NEVER).equation


def test_coefficients_and_errors_are_those_of_rms(logistic):
    # lrm(y ~ rcs(age, knots) * sex + log(crp) + sex * smoking)
    expected = {
        "age": (-0.17749835707, 0.1007873260),
        "age'": (-0.01567546021, 0.2727234769),
        "age''": (0.94609725603, 0.8800004098),
        "log(crp)": (0.41954008384, 0.1380942070),
        "sex male": (-8.17018048267, 6.5112243981),
        "smoking current": (0.24678073801, 0.4469273191),
        "smoking former": (-0.12091460434, 0.4480181492),
        "age:sex male": (0.13216335402, 0.1443085569),
        "age':sex male": (0.30733533489, 0.3894444534),
        "age'':sex male": (-1.39854068152, 1.2630792476),
        "sex:smoking male:current": (0.60043082132, 0.6656478785),
        "sex:smoking male:former": (-0.34193355593, 0.6493309257),
    }
    found = [(term.coefficient, np.ptp(term.coefficient_ci95) / (2 * 1.959963985)) for term in logistic.terms]
    assert logistic.knots == {"age": [41, 51, 61, 68]}
    assert list(by_name(logistic)) == list(expected)
    np.testing.assert_allclose(found, list(expected.values()), rtol=1e-6)
    assert logistic.intercept == pytest.approx(8.32506705590, abs=1e-6)


def test_joint_tests_are_those_of_rms_s_anova(logistic):
    age, by_sex, sex_by_smoking = logistic.effects
    tests = [age.test, age.nonlinear, by_sex.test, sex_by_smoking.test]
    expected = [
        (54.273058779, 6, 6.498518390e-10),
        (30.011877003, 4, 4.867263485e-06),
        (27.709962240, 3, 4.178468946e-06),
        (1.800735158, 2, 4.064202408e-01),
    ]
    np.testing.assert_allclose([(test.chi_square, test.degrees, test.p_value) for test in tests], expected, rtol=1e-6)


def test_a_curve_and_its_band_are_statsmodels_contrasts(logistic):
    knots = np.array(logistic.knots["age"])
    formula = "y ~ spline_basis(np.array(age, float), knots) * sex + np.log(crp) + sex * C(smoking, Treatment('never'))"
    oracle = smf.logit(formula, clinic(), eval_env=1).fit(disp=0)
    effect = logistic.effects[1]
    men = effect.curves[1]
    names = oracle.params.index
    basis = spline_basis(np.array([*effect.values, effect.against["age"]]), knots)
    contrasts = pd.DataFrame(0.0, range(len(effect.values)), names).assign(**{"sex[T.male]": 1.0})
    contrasts.loc[:, names.str.startswith("spline") & ~names.str.contains("sex")] = basis[:-1] - basis[-1]
    contrasts.loc[:, names.str.startswith("spline") & names.str.contains("sex")] = basis[:-1]
    assert men.at == "male"
    np.testing.assert_allclose(np.transpose([men.low, men.high]), oracle.t_test(contrasts).conf_int(), atol=1e-6)


def test_a_step_changes_a_ratio_and_no_coefficient():
    plain, stepped = (final_fit(clinic(), "logreg", log="crp", per=per).equation for per in (None, ["age=10", "crp=2"]))
    age, crp = plain.terms[:2]
    assert [term.coefficient for term in stepped.terms] == [term.coefficient for term in plain.terms]
    assert stepped.terms[0].ratio_ci95 == pytest.approx(np.power(age.ratio_ci95, 10))
    assert stepped.terms[1].ratio == pytest.approx(2**crp.coefficient)


def test_firth_s_fit_is_that_of_logistf():
    # logistf(y ~ rcs(age, knots) + log(crp) + sex + smoking), with flic() and logistftest()
    expected = [
        (-0.12509493830, -0.25275552101, -0.0007554147832, 0.048615135031),
        (0.17193848997, -0.17418090511, 0.5228618327323, 0.331039988182),
        (0.08952036374, -1.04335309403, 1.2291706211561, 0.876942136046),
        (0.32257419541, 0.07998454194, 0.5752552218508, 0.008876325077),
        (-0.22845806365, -0.72034628886, 0.2622621178582, 0.361156239262),
        (0.42151361699, -0.17872687967, 1.0289548317443, 0.168986807990),
        (-0.20560177190, -0.79317313197, 0.3761617395190, 0.489080691420),
    ]
    equation = final_fit(clinic(), "firth", spline="age", log="crp", **NEVER).equation
    found = [(term.coefficient, *term.coefficient_ci95, term.p_value) for term in equation.terms]
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert equation.intercept == pytest.approx(5.132167409, abs=1e-6)
    assert equation.effects[0].test.chi_square == pytest.approx(39.12620254, abs=1e-6)


def test_separation_points_to_firth_whose_intervals_groups_never_narrow():
    frame = clinic().assign(who=np.arange(300) // 2)
    frame["sign"] = np.where((frame["y"] == 1) & (frame.index < 24), "present", "absent")
    with pytest.raises(InputError, match=r'"sign".*firth'):
        final_fit(frame, "logreg", {"group": "who"})
    sign = by_name(final_fit(frame, "firth", {"group": "who"}).equation)["sign present"]
    # Half a row in the empty cell alone gives a variance of 2.
    assert np.ptp(sign.coefficient_ci95) > 2 * 1.96 * np.sqrt(2)


def test_cox_s_model_is_that_of_coxph(cox):
    # coxph(Surv(years, y) ~ rcs(age, knots) + log(crp) + sex * smoking), with confint() and basehaz(centered = FALSE)
    expected = [
        (-0.11565619131, -0.20590356479, -0.02540881784),
        (0.19237755819, -0.05863047201, 0.44338558839),
        (-0.16444131733, -0.94883493631, 0.61995230165),
        (0.30939604292, 0.12727480538, 0.49151728045),
        (-0.16002830639, -0.70238703540, 0.38233042263),
        (0.33855324077, -0.18588671922, 0.86299320076),
        (0.07203308651, -0.48060977925, 0.62467595227),
        (0.12726089509, -0.65691534728, 0.91143713747),
        (-0.16789488678, -0.97473091378, 0.63894114023),
    ]
    np.testing.assert_allclose([(term.coefficient, *term.coefficient_ci95) for term in cox.terms], expected, atol=1e-6)
    assert cox.intercept == pytest.approx(4.1959379655, abs=1e-6)
    assert cox.effects[0].test.chi_square == pytest.approx(50.28703607, abs=1e-6)


def test_the_test_of_proportional_hazards_is_cox_zph(cox):
    expected = {"age": 0.05110018948, "crp": 0.21261118232, "sex": 0.47724012070, "smoking": 0.45834199859}
    expected |= {"sex:smoking": 0.85408507856, "(all terms)": 0.10596052050}
    assert {name: test.p_value for name, test in cox.proportional_hazards.items()} == pytest.approx(expected, abs=1e-6)
    assert not cox.notes


def test_cox_s_errors_with_groups_are_coxph_s_robust_ones():
    # coxph(Surv(years, y) ~ age + crp + sex + smoking, cluster = who)
    expected = np.array([0.01202180201, 0.01059001612, 0.16824123438, 0.19868877328, 0.21074150337])
    equation = final_fit(clinic().assign(who=np.arange(300) // 2), "cox", {"group": "who"}, **NEVER).equation
    errors = [np.ptp(term.coefficient_ci95) / (2 * 1.959963985) for term in equation.terms]
    np.testing.assert_allclose(errors, expected * np.sqrt(150 / 149), rtol=1e-6)


def test_a_summary_names_a_splined_column_that_has_no_joint_test():
    frame = clinic().assign(hospital=[f"H{row % 4}" for row in range(300)])
    equation = final_fit(frame, "logreg", {"site": "hospital"}, spline="age").equation
    sentences = [part for part in equation_summary(equation) if isinstance(part, str)]
    assert any("explain" in sentence and "age" in sentence for sentence in sentences)


def test_few_sites_get_hotelling_s_test_or_say_that_they_have_none():
    frame = clinic().assign(hospital=[f"H{row % 6}" for row in range(300)])
    equation = final_fit(frame, "logreg", {"site": "hospital"}, spline="age", interaction="age:smoking").equation
    assert equation.effects[0].test is None
    assert any("too few" in part for part in equation_summary(equation) if isinstance(part, str))
    test = final_fit(frame, "logreg", {"site": "hospital"}, spline="age").equation.effects[0].test
    # Six equal sites have five degrees of freedom at most, of which three coefficients leave three.
    assert test.p_value == pytest.approx(stats.f.sf(test.chi_square / 3 * 3 / 5, 3, 3), rel=0.25)


def test_a_hazard_ratio_that_changes_is_named():
    frame = clinic()
    frame["years"] = np.where(frame["sex"] == "male", frame["years"] ** 3 / 10, frame["years"] / 2 + 2)
    equation = final_fit(frame, "cox").equation
    assert [(note.code, note.column) for note in equation.notes] == [("non-proportional-hazards", "sex")]
    assert any("not proportional in sex" in str(part) for part in equation_parts(equation))


def test_cox_s_methods_count_the_events_of_all_follow_up():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=200), "years": random.exponential(size=200), "died": [0, 1] * 100})
    model = fit(frame, "died", time="years", horizon=0.5, model="cox", progress=False)
    assert "100 in all follow-up" in model.methods


@pytest.mark.parametrize(
    ("model", "classes"), [("logreg", 2), ("logreg", 3), ("firth", 2), ("lasso", 2), ("lasso", 3), ("cox", 2)]
)
def test_the_printed_equation_predict_and_onnx_agree(model, classes, tmp_path, few_imputations):
    frame = with_missing(clinic())
    references = {"smoking": "never"}
    if classes == 3:
        frame["y"] = np.where(frame["years"] < 2, 2, frame["y"])
        references["y"] = "1"
    interactions = ["age:sex", "sex:smoking", "age:crp"]
    fitted = final_fit(frame, model, spline=["age", "crp"], log="crp", interaction=interactions, reference=references)
    link = np.tile([1.0, 0.0], (1 if classes == 2 else 3, 1))
    saved = Model(fitted.classifier(link, 0.5 if classes == 2 else None))
    new = with_missing(clinic(60, seed=1))
    new.loc[0, "age"] = 95  # beyond the last knot

    risks = saved.predict_proba(new)
    in_equation_order = [saved.classes.index(name) for name in fitted.equation.classes]
    assert any(len(term.all_factors) == 2 for term in fitted.equation.terms)
    np.testing.assert_allclose(risks_by_hand(fitted.equation, new), risks[:, in_equation_order], atol=1e-6)

    columns = saved.export(tmp_path / "m.onnx")
    new.loc[1, "crp"] = 0
    given = {
        "numbers": new[columns["numbers"]].to_numpy(float),
        "categories": new[columns["categories"]].fillna("").to_numpy(object),
    }
    [exported] = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(["probabilities"], given)
    risks[1] = np.nan
    np.testing.assert_allclose(exported, risks, atol=1e-10)


def test_the_lasso_s_equation_is_its_engine_s_fit_whatever_the_reference_or_a_unit_s_zero():
    frame = clinic()
    moved = frame.assign(age=frame["age"] + 1900)
    fits = [final_fit(frame, "lasso", **TERMS), final_fit(moved, "lasso", **TERMS, **NEVER)]
    first, second = (
        each.classifier(np.array([[1.0, 0]]), 0.5).probabilities(each.inputs.table.values) for each in fits
    )
    np.testing.assert_allclose(first, second, atol=1e-4)
    assert first.mean() == pytest.approx(frame["y"].mean(), abs=1e-5)  # as the unpenalised intercept makes it


def test_an_unpenalised_column_stays_in_the_lasso():
    frame = clinic().assign(noise=np.random.default_rng(5).normal(size=300), y=np.arange(300) % 2)
    assert not final_fit(frame, "lasso").equation.terms
    assert set(by_name(final_fit(frame, "lasso", unpenalised=["noise", "SEX"]).equation)) >= {"sex male", "noise"}


def test_a_fold_learns_its_own_knots():
    frame = clinic().sort_values("age", ignore_index=True)
    table = load_table(frame, TableOptions.of("y", ignore="years"))
    member = fold_member(table, np.arange(150), [0], Formula.of("logreg", spline="age"))
    assert member.preparation.terms[0].factors[0].knots[-1] <= frame["age"][149]


@pytest.mark.parametrize("model", ["logreg", "cox"])
def test_a_recalibrated_equation_has_the_new_sum(model, request):
    equation = request.getfixturevalue("cox" if model == "cox" else "logistic")
    to_sum = (lambda risks: np.log(-np.log1p(-risks))) if model == "cox" else logit
    updated = equation.recalibrated(-0.4, 0.7)
    old, new = (to_sum(risks_by_hand(each, clinic(20))[:, 1]) for each in (equation, updated))
    np.testing.assert_allclose(new, -0.4 + 0.7 * old, atol=1e-6)
    assert type(equation).model_validate(updated.as_json()).as_json() == updated.as_json()
    assert updated.terms[0].coefficient_ci95 is None
    assert equation.recalibrated(-0.4).terms == equation.terms


def test_a_spline_finds_a_u_shape_and_all_its_terms_count_for_its_feature():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(2000, 2)), columns=["bent", "straight"])
    true_risks = expit(frame["bent"] ** 2 + 0.4 * frame["straight"] - 1.5)
    frame["y"] = (random.random(2000) < true_risks) * 1
    estimate = fit(frame, "y", model="logreg", spline="bent", progress=False).estimate
    assert estimate["auc"] == pytest.approx(roc_auc_score(frame["y"], true_risks), abs=0.01)
    assert estimate["importances"]["bent"] > 4 * estimate["importances"]["straight"]


def test_both_features_of_a_pure_interaction_are_important():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 3)), columns=["a", "b", "noise"])
    frame["y"] = (2 * frame["a"] * frame["b"] + random.logistic(size=400) > 0) * 1
    importances = fit(frame, "y", model="logreg", interaction="a:b", progress=False).estimate["importances"]
    assert min(importances["a"], importances["b"]) > 0.2 > 10 * abs(importances["noise"])


def test_many_terms_on_noise_show_their_overfitting():
    estimates = []
    for seed in range(3):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(200, 5)), columns=list("abcde"))
        options = {"spline": list("abcde"), "interaction": ["a:b"], "progress": False, "workers": 1}
        estimates.append(fit(frame.assign(y=np.arange(200) % 2), "y", model="logreg", **options).estimate)
    assert np.mean([estimate["auc"] for estimate in estimates]) == pytest.approx(0.5, abs=0.05)
    assert np.mean([estimate["calibration_slope"] for estimate in estimates]) < 0.3
    assert estimates[0]["sample_size"]["parameters"] == 20
    assert estimates[0]["sample_size"]["needed"] > 10 * estimates[0]["sample_size"]["rows"]


def test_terms_imputation_groups_sites_and_a_time_work_together(run_command, tmp_path, few_imputations):
    frame = clinic(360).assign(who=np.arange(360) // 2, hospital=[f"H{row // 2 % 6}" for row in range(360)])
    frame.loc[::9, "age"] = np.nan
    options = {"spline": "age", "log": "crp", "interaction": "crp:sex", "group": "who", "site": "hospital"}
    fitted = equation_of(frame, "cox", **options, out=tmp_path / "m")
    found = json.loads(run_command("explain", tmp_path / "m", "--json").stdout)
    assert fitted.estimate["auc"] > 0.6
    assert (found["kind"], found["clustering"]["by"], found["missing"]["columns"]) == ("cox", "site", {"age": 40})
    assert found["terms"][3]["hazard_ratio"] == pytest.approx(np.exp(found["terms"][3]["coefficient"]))
    assert "odds_ratio" not in json.dumps(found)
    assert found["effects"][0]["test"]["p_value"] < 0.2
    assert "along each spline" in (tmp_path / "m.html").read_text("utf-8")

    loaded = load_model(tmp_path / "m")
    assert isinstance(loaded._explanation, Equation)
    np.testing.assert_allclose(loaded.predict_proba(frame), risks_by_hand(loaded._explanation, frame), atol=1e-6)
    unscored = loaded.predictions(frame.assign(crp=frame["crp"].mask(frame.index == 3, 0)))
    assert unscored["reason"].str.contains('"crp" must be above 0', na=False).tolist() == (frame.index == 3).tolist()


@pytest.mark.parametrize(
    ("ratios", "text"),
    [
        ((1.00024, 0.985701, 1.01498), "1.000 (0.986 to 1.015)"),
        ((7.0896, 2.8812, 17.444), "7.09 (2.88 to 17.4)"),
        ((0.16906, 0.069712, 0.40998), "0.17 (0.070 to 0.41)"),
        ((35.9087, 4.3109, 4690.11), "35.9 (4.31 to 4690)"),
    ],
)
def test_a_ratio_has_the_digits_that_its_interval_needs(ratios, text):
    estimate, low, high = np.log(ratios)
    assert ratio_text(estimate, (low, high)) == text
